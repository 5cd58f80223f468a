"""`nova run`"""

from __future__ import annotations

import signal
from typing import Annotated

import typer

from airflow_nova.cli.options import (
    HERE,
    BundleFolder,
    OnlyPipeline,
    OnlyTask,
    Params,
    RunDate,
    TargetName,
    local_user,
    parse_pairs,
)
from airflow_nova.cli.output import FAILED
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings


def run(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    only: OnlyPipeline = None,
    task: OnlyTask = None,
    date: RunDate = None,
    param: Params = None,
    reload: Annotated[
        list[str] | None, typer.Option(metavar="TABLE", help="Load this table afresh. May be repeated.")
    ] = None,
) -> None:
    """Run a bundle in this process, without Airflow."""
    from airflow_nova.cli.chosen_pipelines import choose_pipelines
    from airflow_nova.cli.local_run import LocalRun

    params = parse_pairs(param, "--param")
    chosen = choose_pipelines(folder, target, local_user(), only, task, params)
    local = LocalRun(Settings.load(), date and date.date(), params, task, reload or ())
    if chosen.is_development:
        local.refuse_production_tables(chosen.bundle, chosen.pipelines)
    # Unwind on SIGTERM as on Ctrl-C, so that kernels, workers and unfinished files go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not local.run(chosen.pipelines):
        raise typer.Exit(FAILED)
    if unused := local.unused_reloads():
        raise ConfigError(f"no load has a table {unused[0]}, so it was not reloaded; check its name")
