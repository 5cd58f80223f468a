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
    from airflow_nova.cli.local_run import LocalRun, choose_pipelines
    from airflow_nova.resources.bundle.loader import Bundle

    bundle = Bundle(folder)
    [resolved] = bundle.resolve([bundle.target_name(target)], local_user())
    params = parse_pairs(param, "--param")
    pipelines = choose_pipelines(resolved.pipelines, only, task, params)
    local = LocalRun(Settings.load(), date and date.date(), params, task, reload or ())
    if resolved.target.mode == "development":
        local.refuse_production_tables(bundle.spec.bundle.name, pipelines)
    # Unwind on SIGTERM as on Ctrl-C, so that kernels, workers and unfinished files go too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not local.run(pipelines):
        raise typer.Exit(FAILED)
    if unused := local.unused_reloads():
        raise ConfigError(f"no load has a table {unused[0]}, so it was not reloaded; check its name")
