"""How the package describes itself to `airflow providers list`."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "airflow-nova",
        "name": "Nova",
        "description": "Pipelines of YAML, SQL and notebooks that load and transform Iceberg tables.",
        "operators": [{"integration-name": "Nova", "python-modules": ["airflow_nova.operators"]}],
    }
