"""What an editor can complete."""

from fastapi import APIRouter

from airflow_nova.nova_views.rest.shapes import Shape

router = APIRouter()


class FunctionNames(Shape):
    names: list[str]


@router.get("/sql-functions")
def sql_functions_list() -> FunctionNames:
    """The functions that run on both engines, by name."""
    from airflow_nova.providers.dialect.functions import AGGREGATES, SCALARS, WINDOW_FUNCTIONS

    return FunctionNames(names=sorted({*SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS}))
