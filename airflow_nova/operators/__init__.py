"""One thin Airflow operator per task kind. Their arguments are the keys of a task in a bundle."""

from airflow_nova.operators.assets import pipeline_asset, table_asset
from airflow_nova.operators.kinds import (
    IngestOperator,
    NotebookOperator,
    OptimizeOperator,
    QualityOperator,
    RecipeOperator,
    SqlOperator,
)

__all__ = [
    "IngestOperator",
    "NotebookOperator",
    "OptimizeOperator",
    "QualityOperator",
    "RecipeOperator",
    "SqlOperator",
    "pipeline_asset",
    "table_asset",
]
