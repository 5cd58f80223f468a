"""Runs a notebook with papermill, in a kernel that holds no credentials."""

from airflow_nova.runtime.notebook.execution import run_notebook

__all__ = ["run_notebook"]
