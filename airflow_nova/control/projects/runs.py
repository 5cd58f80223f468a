"""A project's runs. Each is a run of its pipeline on Airflow, pinned to a commit before it is queued."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import Pipelines
from airflow_nova.control.projects.commits import Commits, author_of, refuse
from airflow_nova.control.projects.pins import new_pin_id, pinned_task
from airflow_nova.control.projects.pipeline import PIN_PARAM, save_pipeline, schedule_of
from airflow_nova.control.projects.rows import branch_row, commit_of, visible_project
from airflow_nova.control.projects.views import MAIN, Address, ProjectRun
from airflow_nova.control.runs import Runs
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AttemptRow, PipelineRow, RunRow
from airflow_nova.control.store.tables.projects import PinRow, ProjectRow
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.resources.pipeline import SINGLE_TASK
from airflow_nova.resources.project import pipeline_of
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TaskResult
from airflow_nova.resources.run_views import ACTIVE_STATES

_POLL_SECONDS = 0.25


@dataclass
class ProjectRuns:
    store: Store
    audit: Audit
    commits: Commits
    pipelines: Pipelines
    runs: Runs

    def start(self, caller: Caller, at: Address, commit: str, overwrite_targets: bool) -> ProjectRun:
        """Only main's head writes the targets unasked. Runs of one project take turns."""
        with self.audit.attempt(caller, "project.run", at.project, branch=at.branch[:80]) as detail:
            with self.store.write() as session:
                project = visible_project(session, caller, at.project)
                pin = self._pin(session, caller, project, at.branch, commit, overwrite_targets)
                main = self.commits.main(session, project).recipe
                saved = save_pipeline(
                    session, caller, self.pipelines, project, schedule_of(session, project), main
                )
                assert saved.row is not None
                pin.pipeline_id = saved.row.id
                session.add(pin)
            detail.update(run=pin.id, commit=pin.commit, sandbox=pin.sandbox)
            name = pipeline_of(project.name)
            if saved.is_change:
                self.runs.publisher.publish([name])
            # Should this fail half way, the pin stays. Its run finds it, and without one it is not listed.
            run = self.runs.starts.start(caller, name, None, {PIN_PARAM: pin.id}, may_queue=True)
            with self.store.write() as session:
                session.execute(update(PinRow).filter_by(id=pin.id).values(run_id=run.run_id))
        return self.get(caller, at.project, pin.id)

    def page(self, caller: Caller, name: str, branch: str, offset: int, limit: int) -> list[ProjectRun]:
        """Newest first. A scheduled run is there from the moment that its task starts."""
        with self.store.read() as session:
            pins = _started(visible_project(session, caller, name))
            pins = pins.where(PinRow.branch == branch) if branch else pins
            found = session.execute(pins.offset(offset).limit(limit)).all()
        return [self._view(*each) for each in found]

    def get(self, caller: Caller, name: str, run: str, wait_seconds: float = 0) -> ProjectRun:
        deadline = time.monotonic() + wait_seconds
        while True:
            with self.store.read() as session:
                pins = _started(visible_project(session, caller, name))
                found = session.execute(pins.where(PinRow.id == run)).first()
            if found is None:
                raise NotFoundError(f"{name} has no run {run[:80]!r}; list its runs for their ids")
            view = self._view(*found)
            if view.state not in ACTIVE_STATES or time.monotonic() >= deadline:
                return view
            time.sleep(_POLL_SECONDS)

    def _pin(
        self, session: Session, caller: Caller, project: ProjectRow, branch: str, commit: str, overwrite: bool
    ) -> PinRow:
        head = branch_row(session, project, branch).head
        commit = commit_of(session, project, commit or head)
        pin = PinRow(
            id=new_pin_id(),
            project_id=project.id,
            branch=branch,
            commit=commit,
            task=SINGLE_TASK,
            started_by=author_of(caller),
        )
        is_main = branch == MAIN and commit == head
        if not (is_main or overwrite):
            pin.sandbox = f"branch_{branch.replace('-', '_')}" if commit == head else f"commit_{commit}"
        task = pinned_task(session, self.commits, project, pin)
        if not is_main:
            self.commits.policies.require_unbound(
                caller, project.name, to="run a branch or an earlier commit"
            )
            _require_governed_sources(self.commits.main(session, project).recipe, task)
        refuse(task.problems(), "this recipe cannot run yet")
        self.commits.permissions.check_places(
            session, project.owner_group, task.sources.values(), task.targets.values()
        )
        return pin

    def _view(self, pin: PinRow, pipeline: PipelineRow) -> ProjectRun:
        assert pin.run_id is not None
        view: dict[str, Any] = {
            **{
                key: getattr(pin, key)
                for key in ("id", "branch", "commit", "sandbox", "started_by", "created_at")
            },
            "pipeline": pipeline.name,
            "pipeline_run_id": pin.run_id,
            "state": "unknown",
        }
        with suppress(NotFoundError):
            # The name of a deleted pipeline may be another's by now.
            if pipeline.deleted_at is None:
                run = self.runs.scheduler.run(pipeline.name, pin.run_id)
                view |= {
                    key: getattr(run, key) for key in ("state", "started_at", "ended_at", "duration_seconds")
                }
        if result := self._result(pin):
            view |= {"error": result.error, "tables": {table.table: table.rows for table in result.landed}}
            if result.recipe:
                view |= {"counts": result.recipe.targets, "invalid": result.recipe.invalid}
            elif result.landed:
                # A run that refuses its targets, say as every row was rejected, still writes the reasons.
                with self.store.read() as session:
                    project = session.get_one(ProjectRow, pin.project_id)
                    task = pinned_task(session, self.commits, project, pin)
                view["invalid"] = {
                    source: str(table)
                    for source, table in task.invalid_tables.items()
                    if str(table) in view["tables"]
                }
        return ProjectRun.model_validate(view)

    def _result(self, pin: PinRow) -> TaskResult | None:
        """Read after the state, so that a run that has ended has its result."""
        attempts = (
            select(AttemptRow.result)
            .filter_by(task=pin.task)
            .join(RunRow)
            .filter_by(pipeline_id=pin.pipeline_id, run_id=pin.run_id)
        )
        with self.store.read() as session:
            result = session.scalar(attempts.order_by(AttemptRow.number.desc()).limit(1))
        return None if result is None else TaskResult.model_validate(result)


def _started(project: ProjectRow) -> Select[PinRow, PipelineRow]:
    pins = select(PinRow, PipelineRow).join_from(PinRow, PipelineRow)
    return pins.where(PinRow.project_id == project.id, PinRow.run_id.is_not(None)).order_by(
        PinRow.number.desc()
    )


def _require_governed_sources(main: Recipe, task: RecipeTask) -> None:
    """A policy finds its source by name, so under another name the data would be written unprotected."""
    governed = {policy.source for policy in main.policies.values() if policy.active and policy.source}
    missing, unknown = governed - task.sources.keys(), task.sources.keys() - main.sources.keys()
    if missing and unknown:
        raise ConflictError(
            f"main has a policy on the source {min(missing)}, which this commit lacks while it reads "
            f"{min(unknown)}; give the source its name on main, or merge first"
        )
