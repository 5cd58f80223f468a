"""Commits in the store. Each holds what it changed, and now and then one holds the whole recipe."""

from __future__ import annotations

import secrets

from sqlalchemy import CTE, Select, select
from sqlalchemy.orm import Session, aliased

from airflow_nova.control.projects.trees import Delta, Tree, applied
from airflow_nova.control.store.tables.projects import CommitRow

# Bounds the work of reading a commit, and adds a small share of the recipe to the size of each.
_COMMITS_PER_COPY = 200


def add_commit(
    session: Session,
    project_id: str,
    parent: str | None,
    tree: Tree,
    delta: Delta,
    author: str,
    message: str,
    merged: str | None = None,
) -> CommitRow:
    """`delta` leads from the parent to `tree`."""
    distance = (commit_row(session, parent).distance + 1) % _COMMITS_PER_COPY if parent else 0
    row = CommitRow(
        id=secrets.token_hex(8),
        project_id=project_id,
        parent=parent,
        merged=merged,
        author=author,
        message=message,
        distance=distance,
        entries=delta if distance else tree,
    )
    session.add(row)
    session.flush()
    return row


def commit_row(session: Session, commit: str) -> CommitRow:
    return session.scalars(select(CommitRow).filter_by(id=commit)).one()


def read_tree(session: Session, commit: str) -> Tree:
    links = ("number", "parent", "distance", "entries")
    chain = select(*(getattr(CommitRow, link) for link in links)).filter_by(id=commit).cte(recursive=True)
    earlier = aliased(CommitRow)
    chain = chain.union_all(
        select(*(getattr(earlier, link) for link in links)).where(
            earlier.id == chain.c.parent, chain.c.distance > 0
        )
    )
    tree: Tree = {}
    for entries in session.scalars(select(chain.c.entries).order_by(chain.c.number)):
        tree = applied(tree, entries)
    return tree


def ancestry(commit: str) -> Select[CommitRow]:
    """The commit and all that lead to it, newest first."""
    ids = select(_ancestors(commit).c.id)
    return select(CommitRow).where(CommitRow.id.in_(ids)).order_by(CommitRow.number.desc())


def merge_base(session: Session, one: str, other: str) -> str:
    """Merges go only to and from main, so the newest common ancestor descends from all the others."""
    common = ancestry(one).where(CommitRow.id.in_(select(_ancestors(other).c.id)))
    return session.scalars(common.limit(1)).one().id


def _ancestors(commit: str) -> CTE:
    found = select(CommitRow.id, CommitRow.parent, CommitRow.merged).filter_by(id=commit).cte(recursive=True)
    earlier = aliased(CommitRow)
    return found.union(
        select(earlier.id, earlier.parent, earlier.merged).where(
            earlier.id.in_([found.c.parent, found.c.merged])
        )
    )
