"""A pipeline's worker settings, as the Kubernetes executor takes them."""

from typing import Any

from airflow_nova.resources.workers import WorkerSettings

# Airflow lays the override's container of this name over the one in its pod template.
_TASK_CONTAINER = "base"


def executor_config(workers: WorkerSettings | None) -> dict[str, Any]:
    if workers is None:
        return {}
    try:
        # Slow to import, so only for the pipelines that need it.
        from kubernetes.client import models
    except ImportError:
        return {}  # Without the package, no executor starts pods.
    # Even empty ones would take the place of the pod template's.
    given = workers.resources.model_dump(exclude_defaults=True)
    resources = models.V1ResourceRequirements(**given) if given else None
    spec = models.V1PodSpec(
        containers=[models.V1Container(name=_TASK_CONTAINER, resources=resources)],
        node_selector=workers.node_selector or None,
        tolerations=[models.V1Toleration(**each.model_dump()) for each in workers.tolerations] or None,
    )
    return {"pod_override": models.V1Pod(spec=spec)}
