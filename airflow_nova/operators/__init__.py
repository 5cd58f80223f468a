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
from airflow_nova.operators.start_pipeline import StartPipelineOperator

__all__ = [
    "IngestOperator",
    "NotebookOperator",
    "OptimizeOperator",
    "QualityOperator",
    "RecipeOperator",
    "SqlOperator",
    "StartPipelineOperator",
    "pipeline_asset",
    "table_asset",
]
