"""The pipelines of a bundle that a run in this process is about."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.problems import closest


class Chosen(NamedTuple):
    bundle: str
    is_development: bool
    pipelines: list[BundlePipeline]


def choose_pipelines(
    folder: Path, target: str | None, user: str, only: str | None, task: str | None, params: Collection[str]
) -> Chosen:
    bundle = Bundle(folder)
    [resolved] = bundle.resolve([bundle.target_name(target)], user)
    pipelines = resolved.pipelines
    if only is not None:
        _require("pipeline", only, [pipeline.header.name for pipeline in pipelines])
        pipelines = [pipeline for pipeline in pipelines if pipeline.header.name == only]
    if task is not None:
        _require("task", task, [each.name for pipeline in pipelines for each in pipeline.tasks])
        pipelines = [pipeline for pipeline in pipelines if task in pipeline.plan.upstream]
    for name in params:
        _require("parameter", name, [each for pipeline in pipelines for each in pipeline.header.params])
    return Chosen(bundle.spec.bundle.name, resolved.target.mode == "development", pipelines)


def _require(what: str, name: str, known: list[str]) -> None:
    if name not in known:
        raise ConfigError(f"no {what} is named {name}; {closest(name, dict.fromkeys(known))}")
