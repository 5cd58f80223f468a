"""Finds projects, branches and commits by the names that callers give."""

from __future__ import annotations

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.store.tables.projects import BranchRow, CommitRow, ProjectRow
from airflow_nova.errors import NotFoundError
from airflow_nova.resources.problems import closest


def live_projects() -> Select[ProjectRow]:
    return select(ProjectRow).filter_by(deleted_at=None).order_by(ProjectRow.name)


def find_project(session: Session, name: str) -> ProjectRow | None:
    return session.scalar(live_projects().filter_by(name=name))


def visible_project(session: Session, caller: Caller, name: str) -> ProjectRow:
    row = find_project(session, name)
    if row is None or not caller.sees(row.owner_group):
        raise NotFoundError(f"none of your groups has a project named {name[:80]!r}")
    return row


def branches_of(project: ProjectRow) -> Select[BranchRow]:
    return select(BranchRow).filter_by(project_id=project.id).order_by(BranchRow.name)


def branch_row(session: Session, project: ProjectRow, name: str) -> BranchRow:
    if row := session.get(BranchRow, (project.id, name)):
        return row
    known = [branch.name for branch in session.scalars(branches_of(project))]
    raise NotFoundError(f"{project.name} has no branch {name[:80]!r}; {closest(name[:80], known)}")


def commit_of(session: Session, project: ProjectRow, name: str) -> str:
    """The commit that a branch's name, or a commit's id, stands for."""
    if branch := session.get(BranchRow, (project.id, name)):
        return branch.head
    if session.scalar(select(CommitRow.id).filter_by(project_id=project.id, id=name)):
        return name
    raise NotFoundError(f"{project.name} has no branch or commit {name[:80]!r}; the log lists the commits")
