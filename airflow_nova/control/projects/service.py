"""Projects, and the way to their commits, branches, sources and runs."""

from __future__ import annotations

import yaml
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.bundle_files import BundleFiles
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.pipelines import Pipelines
from airflow_nova.control.policies import Policies
from airflow_nova.control.projects.asking import ask
from airflow_nova.control.projects.branches import Branches
from airflow_nova.control.projects.commits import Commits
from airflow_nova.control.projects.lifecycle import Lifecycle
from airflow_nova.control.projects.permissions import Permissions
from airflow_nova.control.projects.pins import Pins
from airflow_nova.control.projects.pipeline import save_pipeline, schedule_of
from airflow_nova.control.projects.reading import Reading
from airflow_nova.control.projects.rows import branches_of, find_project, live_projects, visible_project
from airflow_nova.control.projects.runs import ProjectRuns
from airflow_nova.control.projects.snapshots import document_of, without_statistics
from airflow_nova.control.projects.sources import Sources
from airflow_nova.control.projects.views import Address, Asked, ProjectView
from airflow_nova.control.queries import Queries
from airflow_nova.control.runs import Runs
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.projects import ProjectRow
from airflow_nova.control.workers import Workers
from airflow_nova.errors import ConflictError
from airflow_nova.resources.project import Project, pipeline_of
from airflow_nova.resources.schedule import Schedule
from airflow_nova.settings import Settings


class Projects:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        audit: Audit,
        files: BundleFiles,
        connections: Connections,
        pipelines: Pipelines,
        runs: Runs,
        workers: Workers,
        queries: Queries,
        policies: Policies,
    ) -> None:
        self._store = store
        self._audit = audit
        self._pipelines = pipelines
        self._publisher = runs.publisher
        self.commits = Commits(store, audit, Permissions(settings, connections), policies)
        self.branches = Branches(store, audit, self.commits)
        self.lifecycle = Lifecycle(self.commits, pipelines)
        self.sources = Sources(settings, audit, self.commits, files, connections, workers)
        self.pins = Pins(store, self.commits, connections)
        self.runs = ProjectRuns(store, audit, self.commits, pipelines, runs)
        self.reading = Reading(self.commits, self.runs, workers, queries)

    def visible(self, caller: Caller) -> list[ProjectView]:
        with self._store.read() as session:
            return [
                _view(session, row)
                for row in session.scalars(live_projects())
                if caller.sees(row.owner_group)
            ]

    def get(self, caller: Caller, name: str) -> ProjectView:
        with self._store.read() as session:
            return _view(session, visible_project(session, caller, name))

    def create(self, caller: Caller, project: Project) -> ProjectView:
        with (
            self._audit.attempt(caller, "project.create", project.name, group=project.owner_group),
            self._store.write() as session,
        ):
            caller.require_member(project.owner_group)
            if find_project(session, project.name):
                raise ConflictError("a project with this name already exists; choose another")
            self._pipelines.creation_limit.take(session, caller)
            view = _view(session, self.lifecycle.save(session, caller, project))
        self._publisher.publish([view.pipeline])
        return view

    def schedule(self, caller: Caller, name: str, schedule: Schedule | None) -> ProjectView:
        with (
            self._audit.attempt(caller, "project.schedule", name, cron=schedule and schedule.cron),
            self._store.write() as session,
        ):
            row = visible_project(session, caller, name)
            save_pipeline(
                session, caller, self._pipelines, row, schedule, self.commits.main(session, row).recipe
            )
            view = _view(session, row)
        self._publisher.publish([view.pipeline])
        return view

    def delete(self, caller: Caller, name: str, confirm: str) -> Asked:
        with self._audit.attempt(caller, "project.delete", name) as detail, self._store.write() as session:
            row = visible_project(session, caller, name)
            self.commits.policies.require_unbound(caller, name, to="delete it")
            heads = [branch.head for branch in session.scalars(branches_of(row))]
            what = f"delete the project {name} with its branches and its pipeline, but not its tables"
            asked = ask(
                what,
                heads,
                self.commits.changes(caller, row, self.commits.main(session, row).tree, {}),
                confirm,
            )
            if asked.state == "done":
                self.lifecycle.delete(session, caller, row)
            detail["state"] = asked.state
        if asked.state == "done":
            self._publisher.publish([pipeline_of(name)])
        return asked

    def export(self, caller: Caller, at: Address, commit: str = "") -> str:
        """As a bundle's file. Analyses stay behind: a repository knows nothing of who may see them."""
        opened = self.commits.open(caller, at, commit)
        tree = without_statistics(self.commits.shown(caller, opened.project, opened.snapshot.tree))
        header = self.get(caller, at.project).model_dump(
            mode="json", include={"name", "schedule"}, exclude_none=True, exclude_defaults=True
        )
        document = {"kind": "Project", **header, **document_of(tree)}
        return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _view(session: Session, row: ProjectRow) -> ProjectView:
    return ProjectView(
        name=row.name,
        owner_group=row.owner_group,
        pipeline=pipeline_of(row.name),
        schedule=schedule_of(session, row),
        created_by=row.created_by,
        created_at=row.created_at,
    )
