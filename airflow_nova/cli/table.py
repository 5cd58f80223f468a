"""`nova table`"""

from __future__ import annotations

from typing import Annotated

import typer

from airflow_nova.cli.options import names_a_server
from airflow_nova.cli.output import printable
from airflow_nova.client import Client
from airflow_nova.errors import TaskError

app = typer.Typer(help="Look after the lake's tables.", no_args_is_help=True)


@app.command()
def optimize(
    tables: Annotated[list[str], typer.Argument(help="Each as catalog.schema.table, or 'catalog.schema.*'.")],
) -> None:
    """Compact small files, expire snapshots older than seven days, and remove unused files."""
    from airflow_nova.resources.results import TaskResult

    if names_a_server():
        # The server gives up after an hour.
        answer = Client(timeout=3700).call("tables_optimize", body={"tables": tables})
        result = TaskResult.model_validate(answer)
    else:
        from airflow_nova.governance.access import MACHINE_OWNER
        from airflow_nova.runtime.upkeep import run_upkeep
        from airflow_nova.settings import Settings

        result = run_upkeep(tables, Settings.load(), MACHINE_OWNER)
    for line in result.summary():
        print(printable(line))
    if result.error:
        raise TaskError(result.error)
