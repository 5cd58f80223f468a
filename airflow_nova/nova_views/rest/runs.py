"""A pipeline's runs."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.dependencies import CallerDep, PipelineNameDep, ServicesDep
from airflow_nova.resources.results import RunResults

router = APIRouter()


@router.get("/pipelines/{namespace}/{name}/runs/{run_id}/results")
def pipelines_run_results(
    name: PipelineNameDep, run_id: str, caller: CallerDep, services: ServicesDep
) -> RunResults:
    """The version that a run ran, and its tasks' tables, checks and errors."""
    return services.runs.results(caller, name, run_id)
