"""Reads a `kind: Project` file. `nova run` takes it as a pipeline with one recipe task."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.models import ProjectFile
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.bundle.report import SourceFile
from airflow_nova.resources.patterns import find_files
from airflow_nova.resources.pipeline import SINGLE_TASK, PipelineHeader
from airflow_nova.resources.plan import plan_tasks
from airflow_nova.resources.problems import Problem
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.task import Task


@dataclass(frozen=True, kw_only=True)
class BundleProject(BundlePipeline):
    work: RecipeTask
    source: SourceFile
    """For the lines of faults that only a compiler finds."""


def file_references(recipe: dict[str, Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any], str]]:
    """For each file that a dumped recipe names: what holds its digest, what names it, and under which key."""
    for source in recipe.get("sources", {}).values():
        if "files" in (origin := source.get("from", {})) and "connection" not in origin:
            yield source, origin, "files"
    for node in recipe.get("nodes", {}).values():
        if node["kind"] == "model_prediction" and isinstance(node.get("params", {}).get("model"), str):
            yield node["params"], node["params"], "model"


def is_uploaded(holder: dict[str, Any]) -> bool:
    return "digest" in holder or "uploads" in holder.get("knowledge", {})


def read_project(data: dict[str, Any], source: SourceFile, root: Path, group: str) -> BundlePipeline | None:
    parsed = source.parse(ProjectFile, data)
    if parsed is None:
        return None
    written = parsed.model_dump(include={*Recipe.model_fields}, exclude_defaults=True)
    files: dict[str, Path] = {}
    for holder, named_in, key in file_references(written):
        # An export names each file by its digest too, which must not hide a later edit of the bundle's copy.
        with suppress(ConfigError) if is_uploaded(holder) else source.at("sources"):
            if found := find_files(root, named_in[key]):
                files |= found
                holder.pop("digest", None)
                holder.get("knowledge", {}).pop("uploads", None)
    work = RecipeTask(project=parsed.name, recipe=Recipe.model_validate(written))
    task = Task(name=SINGLE_TASK, recipe=work)
    header = PipelineHeader(name=parsed.name, owner_group=group, schedule=parsed.schedule)
    plan = plan_tasks(header, {0: task}, files)
    for problem in plan.problems:
        path = problem.path[4:] if problem.path[0] == "tasks" else problem.path
        source.report(Problem(path, problem.message))
    return BundleProject(header, [task], files, plan, is_project=True, work=work, source=source)
