"""Saves a whole project, as a bundle has it, or deletes one. All inside the caller's transaction."""

from __future__ import annotations

import uuid
from dataclasses import dataclass

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import Pipelines
from airflow_nova.control.projects.commits import Commits, author_of
from airflow_nova.control.projects.history import add_commit
from airflow_nova.control.projects.pipeline import own_pipeline, save_pipeline, schedule_of, wanted_pipeline
from airflow_nova.control.projects.rows import branch_row, find_project
from airflow_nova.control.projects.snapshots import Snapshot, tree_of, without_statistics
from airflow_nova.control.projects.trees import applied
from airflow_nova.control.projects.views import MAIN
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.base import Json
from airflow_nova.control.store.tables.projects import BranchRow, ProjectRow
from airflow_nova.errors import ConflictError
from airflow_nova.resources.project import Project
from airflow_nova.resources.recipe.model import Recipe

_EMPTY = Snapshot(Recipe(), {})


@dataclass
class Lifecycle:
    """After a save or a delete, `Publisher.publish` follows the commit."""

    commits: Commits
    pipelines: Pipelines

    def current(self, session: Session, row: ProjectRow) -> Project:
        recipe = self.commits.main(session, row).recipe
        return Project(
            name=row.name, owner_group=row.owner_group, schedule=schedule_of(session, row), recipe=recipe
        )

    def check(self, session: Session, caller: Caller, project: Project) -> list[str]:
        """The parts that `save` would change, such as `rules` or `schedule`. Raises what it would raise."""
        row = self._existing(session, caller, project)
        before = self.commits.main(session, row) if row else _EMPTY
        row = row or ProjectRow(name=project.name, owner_group=project.owner_group)
        parts = list(self.commits.check(session, caller, row, before, _incoming(before, project.recipe)))
        wanted = wanted_pipeline(session, row, project.schedule)
        if wanted.is_change:
            self.pipelines.check(session, caller, wanted.pipeline)
            parts.append("schedule" if wanted.row else "pipeline")
        if parts:
            self.commits.policies.require_unbound(caller, project.name, to="change it")
        return parts

    def save(
        self,
        session: Session,
        caller: Caller,
        project: Project,
        message: str = "",
        deployment: Json | None = None,
    ) -> ProjectRow:
        """Creates it if need be. Main gets one commit, if its recipe differs."""
        row = self._existing(session, caller, project) or self._new_row(session, caller, project)
        row.deployment = deployment
        after = _incoming(self.commits.main(session, row), project.recipe)
        self.commits.add(session, caller, row, branch_row(session, row, MAIN), after, message)
        save_pipeline(session, caller, self.pipelines, row, project.schedule, after.recipe)
        return row

    def delete(self, session: Session, caller: Caller, row: ProjectRow) -> None:
        """Its tables stay, and so do its policies on them."""
        self.commits.policies.retire_project(session, caller, row.name)
        if pipeline := own_pipeline(session, row):
            self.pipelines.delete(pipeline)
        row.deleted_at = now()

    def _existing(self, session: Session, caller: Caller, project: Project) -> ProjectRow | None:
        caller.require_member(project.owner_group)
        row = find_project(session, project.name)
        if row and row.owner_group != project.owner_group:
            raise ConflictError("another group has a project of this name; choose another")
        return row

    def _new_row(self, session: Session, caller: Caller, project: Project) -> ProjectRow:
        author = author_of(caller)
        row = ProjectRow(
            id=str(uuid.uuid4()), name=project.name, owner_group=project.owner_group, created_by=author
        )
        session.add(row)
        session.flush()
        first = add_commit(session, row.id, None, {}, {}, author, "Create the project")
        session.add(BranchRow(project_id=row.id, name=MAIN, head=first.id, created_by=author))
        self.commits.policies.set_project(session, caller, row.name, row.owner_group, Recipe())
        return row


def _incoming(before: Snapshot, recipe: Recipe) -> Snapshot:
    """A file says nothing of analyses, so a source that it leaves as it is keeps its own."""
    tree, plain = tree_of(recipe), without_statistics(before.tree).get("sources", {})
    same = {
        name: before.tree["sources"][name]
        for name, entry in tree.get("sources", {}).items()
        if entry == plain.get(name)
    }
    return before.replaced(applied(tree, {"sources": same}))
