"""The way to policies for the API, for deploys and for projects."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import Gateway
from airflow_nova.control.directory import Directory
from airflow_nova.control.policies.attributes import AttributeSources
from airflow_nova.control.policies.book import API_SCOPE, Book, project_scope, require_unbound, rows_in
from airflow_nova.control.policies.earlier_tables import adopt_earlier_tables
from airflow_nova.control.policies.tables import GovernedTables
from airflow_nova.control.policies.views import Preview, StoredPolicy
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.policies import PolicyRow
from airflow_nova.control.subjects import Subjects
from airflow_nova.control.workers import Workers
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError, UnavailableError
from airflow_nova.governance.origins import names_of, source_dataset
from airflow_nova.providers.objects.views import Views
from airflow_nova.resources.names import TableName, snake_case
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS
from airflow_nova.resources.policy import Policy, TablePolicy
from airflow_nova.resources.problems import validated
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.settings import Settings

_MOST_THROUGH_API = 1000


class SourceSight(NamedTuple):
    hides_rows: bool
    masked: set[str]

    @property
    def is_open(self) -> bool:
        return not (self.hides_rows or self.masked)


class Policies:
    """A method that takes a session works in the caller's transaction, and takes effect when that commits."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        audit: Audit,
        directory: Directory,
        workers: Workers,
        subjects: Subjects,
    ) -> None:
        self._store = store
        self._audit = audit
        self._subjects = subjects
        self._book = Book(settings, store, directory)
        self.attributes = AttributeSources(settings, store, audit, directory, subjects.secrets)
        self.tables = GovernedTables(Gateway(settings, workers), audit, directory, subjects)
        self._views = Views(settings)
        self._settings = settings
        self._has_adopted = False
        with suppress(UnavailableError):  # The chores make up for it.
            self.reconcile()

    def reconcile(self) -> None:
        if not self._has_adopted:
            adopt_earlier_tables(self._settings, self._store)
            self._has_adopted = True
        self._book.reconcile()

    def all(self, caller: Caller) -> list[StoredPolicy]:
        with self._store.read() as session:
            rows = session.scalars(select(PolicyRow).order_by(PolicyRow.scope, PolicyRow.name))
            return [_view(row) for row in rows if caller.sees(row.owner_group)]

    def put(
        self, caller: Caller, name: str, group: str | None, definition: Mapping[str, Any]
    ) -> StoredPolicy:
        with self._audit.attempt(caller, "policy.put", name), self._store.write() as session:
            policy = validated(TablePolicy, {**definition, "name": name})
            row = session.get(PolicyRow, (API_SCOPE, name))
            if row is not None and not caller.sees(row.owner_group):
                raise ConflictError(f"another group has a policy named {name}; choose another name")
            count = session.scalars(select(func.count()).where(PolicyRow.scope == API_SCOPE)).one()
            if row is None and count >= _MOST_THROUGH_API:
                raise ConfigError(f"there are {count:,} policies, which is the limit; delete one")
            if group is not None:
                caller.require_member(group)
            owner = group or (row.owner_group if row else _own_group(caller))
            return _view(self._book.save(session, caller, API_SCOPE, name, owner, policy))

    def remove(self, caller: Caller, name: str, scope: str = API_SCOPE) -> None:
        """A live project's policies are its main branch's, and change there."""
        with (
            self._audit.attempt(caller, "policy.delete", name, scope=scope[:200]),
            self._store.write() as session,
        ):
            row = session.get(PolicyRow, (scope, name)) if (scope + name).isprintable() else None
            if row is None or not caller.sees(row.owner_group):
                raise NotFoundError(f"there is no policy {name[:80]!r} in the scope {scope[:200]!r}")
            if scope.startswith(project_scope("")) and not row.is_retired:
                raise ConflictError(f"{name} is part of a project's recipe; delete it on the main branch")
            if scope != API_SCOPE:
                caller.require_admin("delete a policy that a bundle or a project has left")
            self._book.delete(session, caller, row)

    def preview(self, caller: Caller, user: str, table: str | None = None) -> Preview:
        return self.tables.preview(caller, user, table)

    def governs(self, caller: Caller, table: TableName) -> bool:
        """Whether a policy on the table, or on one that it came from, hides something from the caller."""
        sight = self._subjects.sight(caller)
        # A view may read any table, and may have been another query when it was read.
        return sight.reaches(table, with_earlier=True) or (
            not sight.is_unbound and self._views.find(table) is not None
        )

    def grant(self, caller: Caller) -> str | None:
        """For a worker that reads the lake as the caller."""
        return self._subjects.grant(caller)[0]

    def in_scope(self, session: Session, scope: str) -> dict[str, TablePolicy]:
        rows = rows_in(session, scope)
        return {
            name: TablePolicy.model_validate(row.definition | {"name": name}) for name, row in rows.items()
        }

    def check(
        self, session: Session, caller: Caller, scope: str, group: str, name: str, policy: TablePolicy | None
    ) -> None:
        """Whether the caller may save the policy or, with None, delete it."""
        caller.require_member(group)
        self._book.check(caller, session.get(PolicyRow, (scope, name)), policy)

    def save(self, session: Session, caller: Caller, scope: str, group: str, policy: TablePolicy) -> None:
        self._book.save(session, caller, scope, policy.name, group, policy)

    def delete(self, session: Session, caller: Caller, scope: str, name: str) -> None:
        if row := session.get(PolicyRow, (scope, name)):
            self._book.delete(session, caller, row)

    def set_project(self, session: Session, caller: Caller, project: str, group: str, main: Recipe) -> None:
        """For every change of main, as a new mapping can move a masked value as surely as a new policy."""
        rows = rows_in(session, scope := project_scope(project))
        if any(row.owner_group != group for row in rows.values()):
            raise ConflictError(
                "another group's deleted project has left policies under this name; choose another"
            )
        require_unbound(caller, rows.values(), "change its project")
        for name, row in rows.items():
            if name not in main.policies and not row.is_retired:
                self._book.delete(session, caller, row)
        mappings = [
            [source, mapping.element, snake_case(column)]
            for source, columns in (main.mappings if main.policies else {}).items()
            for column, mapping in columns.items()
        ]
        for name, policy in main.policies.items():
            row = self._book.save(session, caller, scope, name, group, policy)
            self._book.note_mappings(session, row, mappings)

    def retire_project(self, session: Session, caller: Caller, project: str) -> None:
        rows = rows_in(session, project_scope(project)).values()
        require_unbound(caller, rows, "delete its project")
        for row in rows:
            row.is_retired = True

    def require_unbound(self, caller: Caller, project: str, to: str) -> None:
        if not caller.is_admin:
            with self._store.read() as session:
                require_unbound(caller, rows_in(session, project_scope(project)).values(), to)

    def source_sight(
        self, caller: Caller, project: str, source: str, columns: Mapping[str, str | None], on_main: bool
    ) -> SourceSight:
        """`columns` has each of the source's columns, with its element."""
        sight, dataset = self._subjects.sight(caller), source_dataset(project, source)
        if not on_main:
            # A branch may give any source any name, and any column any element.
            return SourceSight(sight.reaches_project(project), set())
        names = {column: names_of(column, element) for column, element in columns.items()}
        known, masked, hides_rows = set().union(*names.values()), set(), False
        for rule in sight.rules_on(dataset):
            hidden = {column for mask in rule.masks for column in mask.columns}
            hides_rows |= rule.row_filter is not None or (dataset in rule.datasets and not hidden <= known)
            hidden = hidden.union(*(rule.columns_behind(each, dataset) for each in hidden))
            masked |= {column for column in names if names[column] & hidden}
        return SourceSight(hides_rows, masked)


def _own_group(caller: Caller) -> str:
    if not caller.is_admin and len(caller.groups) != 1:
        raise ConfigError("ownerGroup: name the one of your groups that is to own the policy")
    return ADMINISTRATORS if caller.is_admin else min(caller.groups)


def _view(row: PolicyRow) -> StoredPolicy:
    return StoredPolicy(
        name=row.name,
        scope=row.scope,
        owner_group=row.owner_group,
        policy=Policy.model_validate(row.definition),
        retired=row.is_retired,
        updated_by=row.updated_by,
        updated_at=row.updated_at,
    )
