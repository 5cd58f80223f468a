"""A project's pipeline. It names the project and no commit, so an edit gives Airflow nothing to read."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import Pipelines, current_pipeline, find_pipeline
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.projects import ProjectRow
from airflow_nova.errors import ConflictError
from airflow_nova.resources.pipeline import SINGLE_TASK, Options, Pipeline
from airflow_nova.resources.project import pipeline_of
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.schedule import Schedule
from airflow_nova.resources.task import Task

PIN_PARAM = "pin"


class Wanted(NamedTuple):
    row: PipelineRow | None
    pipeline: Pipeline
    is_change: bool


def own_pipeline(session: Session, project: ProjectRow) -> PipelineRow | None:
    """It is an ordinary pipeline, so someone may have deleted it, or made it run something else."""
    row = find_pipeline(session, pipeline_of(project.name))
    if row is None or row.owner_group != project.owner_group:
        return None
    return row if current_pipeline(session, row).tasks == [_task(project)] else None


def schedule_of(session: Session, project: ProjectRow) -> Schedule | None:
    row = own_pipeline(session, project)
    return Schedule.model_validate(row.schedule) if row and row.schedule else None


def wanted_pipeline(session: Session, project: ProjectRow, schedule: Schedule | None) -> Wanted:
    """Options and notifiers that people have set on it stay."""
    name = pipeline_of(project.name)
    if row := own_pipeline(session, project):
        before = current_pipeline(session, row)
        after = before.model_copy(update={"schedule": schedule, "params": before.params | {PIN_PARAM: ""}})
        return Wanted(row, after, after != before)
    if find_pipeline(session, name):
        raise ConflictError(
            f"the project needs the name {name}, but a pipeline that runs something else has it"
        )
    pipeline = Pipeline(
        name=name,
        owner_group=project.owner_group,
        description=f"Runs the recipe of the project {project.name}.",
        schedule=schedule,
        params={PIN_PARAM: ""},
        # A recipe mostly fails for a reason that waiting does not cure, and the next run would wait too.
        options=Options(retries=0),
        tasks=[_task(project)],
    )
    return Wanted(None, pipeline, is_change=True)


def save_pipeline(
    session: Session,
    caller: Caller,
    pipelines: Pipelines,
    project: ProjectRow,
    schedule: Schedule | None,
    main: Recipe,
) -> Wanted:
    """If it is a change, `Publisher.publish` follows the commit."""
    wanted = wanted_pipeline(session, project, schedule)
    if not wanted.is_change:
        return wanted
    plan = pipelines.check(session, caller, wanted.pipeline)
    row = pipelines.save(session, caller, wanted.row, wanted.pipeline, plan)
    note_writes(session, project, main)
    return wanted._replace(row=row)


def note_writes(session: Session, project: ProjectRow, main: Recipe) -> None:
    """So that development deploys keep off a production project's tables."""
    is_development = project.deployment and project.deployment["developer"]
    if not is_development and (row := own_pipeline(session, project)):
        row.writes = sorted(map(str, RecipeTask(project=project.name, recipe=main).writes))


def _task(project: ProjectRow) -> Task:
    return Task(name=SINGLE_TASK, recipe=RecipeTask(project=project.name, stored=True))
