"""Reads a recipe at any commit, and is the one place where a branch gets a new one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cachetools import LRUCache
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.policies import Policies
from airflow_nova.control.projects import history
from airflow_nova.control.projects.masks import misspelt_masks
from airflow_nova.control.projects.permissions import Permissions, uploads_of
from airflow_nova.control.projects.pipeline import note_writes
from airflow_nova.control.projects.rows import branch_row, commit_of, visible_project
from airflow_nova.control.projects.snapshots import Snapshot, without, without_versions
from airflow_nova.control.projects.trees import Delta, Tree, applied, delta_between, differences
from airflow_nova.control.projects.views import MAIN, Address, Change, Saved
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.projects import BranchRow, ProjectRow
from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.problems import Problem
from airflow_nova.resources.recipe.checks import recipe_problems
from airflow_nova.resources.recipe.model import Recipe

_CACHED_COMMITS = 32
_PROBLEMS_SHOWN = 20
_NAMES_SHOWN = 3


class Opened(NamedTuple):
    project: ProjectRow
    commit: str
    snapshot: Snapshot
    """Whole. Answer with entries of `Commits.shown` instead."""

    @property
    def recipe(self) -> Recipe:
        return self.snapshot.recipe


@dataclass
class Commits:
    store: Store
    audit: Audit
    permissions: Permissions
    policies: Policies

    def __post_init__(self) -> None:
        self._snapshots = LRUCache[str, Snapshot](_CACHED_COMMITS)
        self._lock = threading.Lock()

    def open(self, caller: Caller, at: Address, commit: str = "") -> Opened:
        """The branch's head, or else that commit."""
        with self.store.read() as session:
            project = visible_project(session, caller, at.project)
            commit = commit_of(session, project, commit or branch_row(session, project, at.branch).head)
            return Opened(project, commit, self.snapshot(session, commit))

    def shown(self, caller: Caller, project: ProjectRow, tree: Tree) -> Tree:
        """Less what main's policies, or those of a lake table that it reads, keep from the caller."""
        if self.restricts(caller, project):
            # With an upload's digest, a project without policies could read the file.
            return without(tree, "sources", "analysis", "digest")
        withheld = {
            name: source
            for name, source in tree.get("sources", {}).items()
            if {"lake", "analysis"} <= source.keys()
            and self.policies.governs(caller, TableName.parse(source["lake"]))
        }
        return applied(tree, without({"sources": withheld}, "sources", "analysis"))

    def changes(self, caller: Caller, project: ProjectRow, *trees: Tree) -> list[Change]:
        """From the first tree to the second, as the caller may see them."""
        before, after = (without_versions(self.shown(caller, project, tree)) for tree in trees)
        return [
            Change(path=str(place), before=old, after=new) for place, old, new in differences(before, after)
        ]

    def edit(
        self, caller: Caller, at: Address, change: Callable[[Snapshot], Delta], message: str = ""
    ) -> Saved:
        """`change` sees the head while other writers wait, so it must be quick, and none is overwritten."""
        with (
            self.audit.attempt(caller, "project.commit", at.project, branch=at.branch[:80]) as detail,
            self.store.write() as session,
        ):
            project = visible_project(session, caller, at.project)
            branch = branch_row(session, project, at.branch)
            self.policies.require_unbound(caller, project.name, to="change its recipe")
            before = self.snapshot(session, branch.head)
            saved = self.add(session, caller, project, branch, before.changed(change(before)), message)
            detail.update(commit=saved.commit, changed=saved.changed)
        return saved

    def check(
        self, session: Session, caller: Caller, project: ProjectRow, before: Snapshot, after: Snapshot
    ) -> Delta:
        """What would change, if the caller may change it."""
        delta = delta_between(before.tree, after.tree)
        problems = recipe_problems(after.recipe) or list(misspelt_masks(before.recipe, after.recipe))
        refuse(problems, "nothing was saved")
        self.permissions.check_change(session, caller, project.owner_group, after.recipe, delta)
        return delta

    def add(
        self,
        session: Session,
        caller: Caller,
        project: ProjectRow,
        branch: BranchRow,
        after: Snapshot,
        message: str,
        merged: str | None = None,
    ) -> Saved:
        before = self.snapshot(session, branch.head)
        delta = self.check(session, caller, project, before, after)
        if delta or merged:
            self.permissions.require_uploads(
                project.owner_group, uploads_of(after.recipe) - uploads_of(before.recipe)
            )
            message = message or _summary(before, delta)
            branch.head = history.add_commit(
                session, project.id, branch.head, after.tree, delta, author_of(caller), message, merged
            ).id
            self._remember(branch.head, after)
            if branch.name == MAIN:
                self.policies.set_project(session, caller, project.name, project.owner_group, after.recipe)
                note_writes(session, project, after.recipe)
        return Saved(branch=branch.name, commit=branch.head, changed=sum(map(len, delta.values())))

    def snapshot(self, session: Session, commit: str) -> Snapshot:
        with self._lock:
            known = self._snapshots.get(commit)
        return known or self._remember(commit, Snapshot.of(history.read_tree(session, commit)))

    def main(self, session: Session, project: ProjectRow) -> Snapshot:
        return self.snapshot(session, branch_row(session, project, MAIN).head)

    def restricts(self, caller: Caller, project: ProjectRow) -> bool:
        try:
            self.policies.require_unbound(caller, project.name, to="see its statistics")
        except ForbiddenError:
            return True
        return False

    def _remember(self, commit: str, snapshot: Snapshot) -> Snapshot:
        with self._lock:
            self._snapshots[commit] = snapshot
        return snapshot


def author_of(caller: Caller) -> str:
    return caller.email or caller.user


def refuse(problems: Sequence[Problem], outcome: str) -> None:
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        listed = "; ".join(map(str, problems[:_PROBLEMS_SHOWN])) + f"; and {more:,} more" * (more > 0)
        raise ConfigError(f"{outcome}: {listed}")


def _summary(before: Snapshot, delta: Delta) -> str:
    names: dict[str, list[str]] = {}
    for section, entries in delta.items():
        for name, entry in entries.items():
            verb = "remove" if entry is None else "change" if name in before.tree.get(section, ()) else "add"
            names.setdefault(f"{verb} {section}", []).append(name[:80])
    parts = [
        f"{what} {', '.join(each[:_NAMES_SHOWN])}".strip()
        + f" and {len(each) - _NAMES_SHOWN:,} more" * (len(each) > _NAMES_SHOWN)
        for what, each in names.items()
    ]
    text = "; ".join(parts)
    return text[0].upper() + text[1:]
