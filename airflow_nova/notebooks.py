"""What a notebook calls. The same line works in a task and in Jupyter on your own machine."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from airflow_nova.client.notebook import ask_task, in_task

if TYPE_CHECKING:
    import polars as pl

    from airflow_nova.resources.connection import Connection


def sql(statement: str) -> pl.DataFrame:
    """Run one statement on the lake, and return its rows."""
    import polars as pl

    if in_task():
        path = Path(ask_task(sql=statement)["path"])
        rows = pl.read_ipc_stream(path)
        path.unlink()
        return rows

    from airflow_nova.runtime.context import open_engine
    from airflow_nova.settings import Settings

    with open_engine(Settings.load()).execute(statement) as answer:
        return pl.DataFrame(answer.batches.read_all())


def connection(name: str) -> Connection:
    """One that the task lists under `notebook.connections`; outside a task, `AIRFLOW_CONN_<NAME>`."""
    from airflow_nova.resources.connection import Connection, from_environment

    return Connection.model_validate(ask_task(connection=name)) if in_task() else from_environment(name)
