"""One thin Airflow operator per task kind. Their arguments are the keys of a task in a bundle."""

from airflow_nova.operators.kinds import IngestOperator, NotebookOperator, QualityOperator, SqlOperator

__all__ = ["IngestOperator", "NotebookOperator", "QualityOperator", "SqlOperator"]
