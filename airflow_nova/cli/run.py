"""`nova run`"""

from __future__ import annotations

from typing import Annotated

import typer

from airflow_nova.cli.options import HERE, BundleFolder, Params, RunDate, TargetName, local_user, parse_pairs
from airflow_nova.cli.output import FAILED


def run(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    only: Annotated[str | None, typer.Option(metavar="PIPELINE", help="Run just this pipeline.")] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Run just this task.")] = None,
    date: RunDate = None,
    param: Params = None,
) -> None:
    """Run a bundle in this process, without Airflow."""
    from airflow_nova.cli.local_run import LocalRun, choose_pipelines
    from airflow_nova.resources.bundle.loader import Bundle

    bundle = Bundle(folder)
    [resolved] = bundle.resolve([bundle.target_name(target)], local_user())
    params = parse_pairs(param, "--param")
    pipelines = choose_pipelines(resolved.pipelines, only, task, params)
    if not LocalRun(date and date.date(), params, task).run(pipelines):
        raise typer.Exit(FAILED)
