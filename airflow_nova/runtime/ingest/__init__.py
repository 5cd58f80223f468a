"""The `ingest` task: moves tables from a source into the lake."""

from airflow_nova.runtime.ingest.load import run_ingest

__all__ = ["run_ingest"]
