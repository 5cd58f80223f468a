"""Who a pipeline runs as."""

# Airflow's administrator role is no one's owner group, so only administrators see what it owns.
ADMINISTRATORS = "Admin"


def pipeline_principal(group: str) -> str:
    return "pipeline-runner" if group == ADMINISTRATORS else f"pipeline-{group}"
