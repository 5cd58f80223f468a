"""Branches, their log and diffs, merges, and going back to an earlier commit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.asking import ask
from airflow_nova.control.projects.commits import Commits, author_of
from airflow_nova.control.projects.history import ancestry, commit_row, merge_base
from airflow_nova.control.projects.merging import merge_recipes
from airflow_nova.control.projects.rows import branch_row, branches_of, commit_of, visible_project
from airflow_nova.control.projects.snapshots import Snapshot
from airflow_nova.control.projects.trees import Side
from airflow_nova.control.projects.views import MAIN, Address, Asked, BranchView, CommitView, Diff
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.projects import BranchRow, CommitRow, ProjectRow
from airflow_nova.errors import ConfigError, ConflictError

_MOST_BRANCHES = 200
_CONFLICTS_SHOWN = 200
_SIDES: dict[str, Side] = {"into": "ours", "source": "theirs"}


@dataclass
class Branches:
    store: Store
    audit: Audit
    commits: Commits

    def all(self, caller: Caller, name: str) -> list[BranchView]:
        with self.store.read() as session:
            rows = session.scalars(branches_of(visible_project(session, caller, name))).all()
            return [_branch_view(session, row) for row in rows]

    def get(self, caller: Caller, at: Address) -> BranchView:
        with self.store.read() as session:
            return _branch_view(
                session, branch_row(session, visible_project(session, caller, at.project), at.branch)
            )

    def log(self, caller: Caller, at: Address, offset: int, limit: int) -> list[CommitView]:
        with self.store.read() as session:
            branch = branch_row(session, visible_project(session, caller, at.project), at.branch)
            return list(map(_commit_view, session.scalars(ancestry(branch.head).offset(offset).limit(limit))))

    def diff(self, caller: Caller, at: Address, since: str, until: str, offset: int, limit: int) -> Diff:
        """With no `since`: from where `until` left main or, if it is part of main, from its parent."""
        with self.store.read() as session:
            project = visible_project(session, caller, at.project)
            last = commit_of(session, project, until or branch_row(session, project, at.branch).head)
            if since:
                first = commit_of(session, project, since)
            else:
                first = merge_base(session, branch_row(session, project, MAIN).head, last)
                if first == last and (until or at.branch) in (MAIN, last):
                    first = commit_row(session, last).parent or last
            trees = [self.commits.snapshot(session, commit).tree for commit in (first, last)]
        changes = self.commits.changes(caller, project, *trees)
        return Diff(since=first, until=last, total=len(changes), changes=changes[offset : offset + limit])

    def create(self, caller: Caller, at: Address, start: str) -> BranchView:
        with (
            self.audit.attempt(caller, "branch.create", at.project, branch=at.branch),
            self.store.write() as session,
        ):
            project = self._changeable(session, caller, at.project)
            if session.get(BranchRow, (project.id, at.branch)):
                raise ConflictError(f"the branch {at.branch} exists already; choose another name")
            if (
                session.scalars(select(func.count()).select_from(branches_of(project).subquery())).one()
                >= _MOST_BRANCHES
            ):
                raise ConflictError(f"a project has at most {_MOST_BRANCHES} branches; delete one first")
            head = commit_of(session, project, start)
            if merge_base(session, branch_row(session, project, MAIN).head, head) != head:
                raise ConfigError(
                    f"{start} is not part of main; start from main, or from a commit in its log"
                )
            row = BranchRow(project_id=project.id, name=at.branch, head=head, created_by=author_of(caller))
            session.add(row)
            return _branch_view(session, row)

    def merge(
        self,
        caller: Caller,
        into: Address,
        source: str,
        resolve: Mapping[str, Literal["source", "into"]],
        message: str,
        confirm: str,
    ) -> Asked:
        with (
            self.audit.attempt(
                caller, "branch.merge", into.project, source=source[:80], into=into.branch[:80]
            ) as detail,
            self.store.write() as session,
        ):
            project = self._changeable(session, caller, into.project)
            ours, theirs = branch_row(session, project, into.branch), branch_row(session, project, source)
            if (ours.name == MAIN) == (theirs.name == MAIN):
                raise ConfigError(
                    "merge a branch into main, or main into a branch; name them as `source` and `into`"
                )
            base = merge_base(session, ours.head, theirs.head)
            if base == theirs.head:
                return Asked(
                    state="done", message=f"{ours.name} has all of {source} already.", commit=ours.head
                )
            ancestor, before, other = (
                self.commits.snapshot(session, one) for one in (base, ours.head, theirs.head)
            )
            result = merge_recipes(
                ancestor, before, other, {path: _SIDES[side] for path, side in resolve.items()}
            )
            if isinstance(result, list):
                detail["state"] = "conflicts"
                advice = "Nothing has changed. Edit either branch, or choose a side with `resolve`."
                return Asked(
                    state="conflicts", message=advice, total=len(result), conflicts=result[:_CONFLICTS_SHOWN]
                )
            what = f"merge {source} into {ours.name}"
            asked = self._apply(session, caller, project, ours, result, what, message, confirm, theirs.head)
            detail.update(state=asked.state, commit=asked.commit)
        return asked

    def restore(self, caller: Caller, at: Address, commit: str, message: str, confirm: str) -> Asked:
        with (
            self.audit.attempt(caller, "branch.restore", at.project, branch=at.branch[:80]) as detail,
            self.store.write() as session,
        ):
            project = self._changeable(session, caller, at.project)
            branch, commit = branch_row(session, project, at.branch), commit_of(session, project, commit)
            after = self.commits.snapshot(session, branch.head).replaced(
                self.commits.snapshot(session, commit).tree
            )
            what = f"restore the recipe of {commit} on {branch.name}"
            asked = self._apply(session, caller, project, branch, after, what, message, confirm)
            detail.update(state=asked.state, commit=asked.commit)
        return asked

    def delete(self, caller: Caller, at: Address, confirm: str) -> Asked:
        """Its commits stay, as runs are pinned to them."""
        with (
            self.audit.attempt(caller, "branch.delete", at.project, branch=at.branch[:80]) as detail,
            self.store.write() as session,
        ):
            project = self._changeable(session, caller, at.project)
            branch = branch_row(session, project, at.branch)
            if branch.name == MAIN:
                raise ConfigError("main cannot be deleted; delete the project, or name another branch")
            base = merge_base(session, branch_row(session, project, MAIN).head, branch.head)
            unmerged = self.commits.changes(
                caller, project, *(self.commits.snapshot(session, one).tree for one in (base, branch.head))
            )
            what = f"delete the branch {branch.name}" + " and drop the changes that main lacks" * bool(
                unmerged
            )
            asked = ask(what, [branch.head], unmerged, confirm)
            if asked.state == "done":
                session.delete(branch)
            detail.update(state=asked.state, commit=branch.head)
        return asked

    def _changeable(self, session: Session, caller: Caller, name: str) -> ProjectRow:
        project = visible_project(session, caller, name)
        self.commits.policies.require_unbound(caller, name, to="change its branches")
        return project

    def _apply(
        self,
        session: Session,
        caller: Caller,
        project: ProjectRow,
        branch: BranchRow,
        after: Snapshot,
        what: str,
        message: str,
        confirm: str,
        merged: str | None = None,
    ) -> Asked:
        before = self.commits.snapshot(session, branch.head)
        # Before asking, so that no one is asked to agree to what would then be refused.
        self.commits.check(session, caller, project, before, after)
        asked = ask(
            what,
            [branch.head, merged],
            self.commits.changes(caller, project, before.tree, after.tree),
            confirm,
        )
        if asked.state != "done":
            return asked
        saved = self.commits.add(
            session, caller, project, branch, after, message or what.capitalize(), merged
        )
        return asked.model_copy(update={"commit": saved.commit})


def _commit_view(row: CommitRow) -> CommitView:
    parents = [parent for parent in (row.parent, row.merged) if parent]
    return CommitView(id=row.id, parents=parents, author=row.author, message=row.message, at=row.at)


def _branch_view(session: Session, row: BranchRow) -> BranchView:
    return BranchView(
        name=row.name, created_by=row.created_by, head=_commit_view(commit_row(session, row.head))
    )
