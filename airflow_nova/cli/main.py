"""The `nova` command. Each subcommand imports what it needs when it runs, so `--help` stays quick."""

from __future__ import annotations

import atexit
import gc
import sys

import typer

from airflow_nova.cli import (
    accounts,
    api,
    backup,
    bundle,
    catalog,
    connections,
    doctor,
    kubernetes,
    local,
    notebooks,
    query,
    run,
    runs,
    slots,
    table,
    verify,
)
from airflow_nova.cli.output import FAILED, INVALID, NOT_SIGNED_IN, complain
from airflow_nova.client import ApiError
from airflow_nova.errors import ConfigError, NotSignedInError, NovaError, SqlError
from airflow_nova.providers.storage_faults import reporting_storage_faults

app = typer.Typer(
    help="Pipelines of YAML, SQL and notebooks, on Apache Airflow and Iceberg.",
    no_args_is_help=True,
    add_completion=False,
    # Rich's help takes longer to import than all the rest, and its tracebacks may show secrets.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    local.demo,
    local.up,
    local.token,
    run.run,
    verify.verify,
    doctor.doctor,
    backup.backup,
    backup.restore,
):
    app.command()(command)
app.add_typer(runs.app)
app.add_typer(api.app)
app.add_typer(bundle.app, name="bundle")
app.add_typer(connections.app, name="connection")
app.add_typer(notebooks.app, name="notebook")
app.add_typer(catalog.app)
app.add_typer(table.app, name="table")
app.add_typer(slots.app, name="slot")
app.add_typer(kubernetes.app, name="kubernetes")
app.add_typer(query.app)
app.add_typer(accounts.app)


def main() -> None:
    # Imports make objects that all stay, and looking through them for garbage slows every start.
    gc.set_threshold(100_000)
    # So does looking through them as the interpreter ends.
    atexit.register(gc.freeze)
    try:
        with reporting_storage_faults():
            app(prog_name="nova")
    except NovaError as error:
        for line in str(error).splitlines():
            complain(line)
        sys.exit(_exit_code(error))


def _exit_code(error: NovaError) -> int:
    if isinstance(error, NotSignedInError):
        return NOT_SIGNED_IN
    if isinstance(error, ApiError):
        return NOT_SIGNED_IN if error.status == 401 else FAILED
    return INVALID if isinstance(error, ConfigError) and not isinstance(error, SqlError) else FAILED
