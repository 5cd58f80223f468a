"""Reads a `kind: Project` file. `nova run` takes it as a pipeline with one recipe task."""

from __future__ import annotations

from pathlib import Path
from typing import Any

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


def read_project(data: dict[str, Any], source: SourceFile, root: Path, group: str) -> BundlePipeline | None:
    parsed = source.parse(ProjectFile, data)
    if parsed is None:
        return None
    recipe = Recipe.model_validate(parsed.model_dump(include={*Recipe.model_fields}, exclude_defaults=True))
    task = Task(name=SINGLE_TASK, recipe=(work := RecipeTask(project=parsed.name, recipe=recipe)))
    files: dict[str, Path] = {}
    for pattern in () if work.problems() else work.file_patterns:
        with source.at("sources"):
            files |= find_files(root, pattern)
    header = PipelineHeader(name=parsed.name, owner_group=group, schedule=parsed.schedule)
    plan = plan_tasks(header, {0: task}, files)
    for problem in plan.problems:
        path = problem.path[4:] if problem.path[0] == "tasks" else problem.path
        source.report(Problem(path, problem.message))
    return BundlePipeline(header, [task], files, plan, is_project=True)
