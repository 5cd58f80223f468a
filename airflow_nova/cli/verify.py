"""`nova verify`"""

from __future__ import annotations

from typing import TYPE_CHECKING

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
from airflow_nova.cli.output import FAILED, printable
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.runtime.ingest.verify import Comparison


def verify(
    folder: BundleFolder = HERE,
    target: TargetName = None,
    only: OnlyPipeline = None,
    task: OnlyTask = None,
    date: RunDate = None,
    param: Params = None,
) -> None:
    """Compare the tables that a bundle loaded with their sources, row by row."""
    from airflow_nova.cli.chosen_pipelines import choose_pipelines
    from airflow_nova.cli.local_run import LocalRun
    from airflow_nova.runtime.ingest.verify import verify_load

    params = parse_pairs(param, "--param")
    chosen = choose_pipelines(folder, target, local_user(), only, task, params)
    local = LocalRun(Settings.load(), date and date.date(), params, task)
    comparisons: list[Comparison] = []
    for pipeline in chosen.pipelines:
        for each in pipeline.tasks:
            if each.ingest and task in (None, each.name):
                with local.context_of(pipeline, each) as context:
                    compared = list(verify_load(each.ingest, context))
                for comparison in compared:
                    _print(comparison)
                comparisons += compared
    if not comparisons:
        raise ConfigError("there is no load to verify; choose a pipeline with an `ingest` task")
    if not all(comparison.is_same for comparison in comparisons):
        raise typer.Exit(FAILED)


def _print(comparison: Comparison) -> None:
    verdict = f"{'matches' if comparison.is_same else 'differs from'} the source's {comparison.rows:,} rows"
    print(printable(f"{comparison.table}: {comparison.error or verdict}"))
    for finding in comparison.findings:
        expected = "" if finding.is_fault else ", as this kind of load allows"
        print(f"  {finding.rows:,} {finding.what}{expected}")
        for example in finding.examples if finding.is_fault else ():
            print(f"    {example}")
