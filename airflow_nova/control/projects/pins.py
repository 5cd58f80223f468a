"""Tells a running task which commit is its run's. Every attempt of that task gets the same one."""

from __future__ import annotations

import secrets
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.connections import Connections
from airflow_nova.control.projects.commits import Commits, refuse
from airflow_nova.control.projects.rows import branch_row, find_project
from airflow_nova.control.projects.views import MAIN
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.projects import PinRow, ProjectRow
from airflow_nova.control.task_gateway import Attempt
from airflow_nova.errors import ConfigError, ForbiddenError, NotFoundError
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.project import pipeline_of
from airflow_nova.resources.recipe.task import RecipeTask


@dataclass
class Pins:
    store: Store
    commits: Commits
    connections: Connections

    def recipe_task(self, attempt: Attempt, pin: str) -> RecipeTask:
        """`pin` is given to a run that the project started. Any other run gets main as it is now."""
        with self.store.write() as session:
            project = _project(session, attempt)
            row = _own_pin(session, attempt) or _claim(session, attempt, project, pin)
            task = pinned_task(session, self.commits, project, row)
        # After the commit, so that the failed run is listed with the commit that could not run.
        refuse(task.problems(), f"the commit {row.commit} cannot run")
        return task

    def connection(self, attempt: Attempt, name: str) -> Connection:
        with self.store.read() as session:
            project, row = _project(session, attempt), _own_pin(session, attempt)
            if row is None or name not in pinned_task(session, self.commits, project, row).connections:
                raise ForbiddenError(f"the run's recipe does not name the connection {name}")
        return self.connections.resolve(attempt.group, name)


def new_pin_id() -> str:
    return f"r{secrets.token_hex(6)}"


def pinned_task(session: Session, commits: Commits, project: ProjectRow, pin: PinRow) -> RecipeTask:
    recipe = commits.snapshot(session, pin.commit).recipe
    return RecipeTask(
        project=project.name, branch=pin.branch, commit=pin.commit, sandbox=pin.sandbox, recipe=recipe
    )


def _project(session: Session, attempt: Attempt) -> ProjectRow:
    task = attempt.task.recipe
    project = find_project(session, task.project) if task and task.stored else None
    if project is None or project.owner_group != attempt.group:
        raise NotFoundError(f"the group {attempt.group} has no project of the name that the task gives")
    return project


def _own_pin(session: Session, attempt: Attempt) -> PinRow | None:
    return session.scalar(
        select(PinRow).filter_by(
            pipeline_id=attempt.manifest.pipeline_id, run_id=attempt.run_id, task=attempt.task.name
        )
    )


def _claim(session: Session, attempt: Attempt, project: ProjectRow, pin: str) -> PinRow:
    place = {"project_id": project.id, "pipeline_id": attempt.manifest.pipeline_id, "task": attempt.task.name}
    if pin and attempt.manifest.pipeline.name == pipeline_of(project.name):
        row = session.scalar(select(PinRow).filter_by(id=pin, run_id=None, **place))
        if row is None:
            raise ConfigError("the parameter `pin` belongs to another run; leave it empty to run main")
    else:
        row = PinRow(id=new_pin_id(), branch=MAIN, commit=branch_row(session, project, MAIN).head, **place)
        session.add(row)
    row.run_id = attempt.run_id
    return row
