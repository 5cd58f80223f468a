"""Connections: addresses in the clear, secrets sealed and never shown again."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.break_glass import BreakGlass
from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_egress import checked_addresses, ready_for_task
from airflow_nova.control.connection_rows import (
    find_connection,
    is_lake,
    live_connections,
    seen_by,
    usable_connection,
)
from airflow_nova.control.connection_settings import connector_of, opened
from airflow_nova.control.secrets import Secrets
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.control.trust import require_trusted_for
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError, NotFoundError
from airflow_nova.providers.connectors.types import connection_types
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import check_new, check_rotation
from airflow_nova.resources.connection_views import ConnectionView, NewConnection, Scope, Sync
from airflow_nova.resources.managed_by import manager_of, require_no_origin
from airflow_nova.settings import Settings

_LIST_ORDER = ("personal", "group", "managed")
_LONGEST_AUDITED = 100
_SECRETS_WITH_ADDRESSES = ("dsn", "uri", "serviceAccountKey")


class ConnectionName(NamedTuple):
    scope: Scope
    name: str
    group: str = ""

    def key(self, caller: Caller) -> tuple[str, str, str]:
        return self.scope, caller.sub if self.scope == "personal" else self.group, self.name


class Connections:
    def __init__(self, settings: Settings, store: Store, audit: Audit) -> None:
        self.secrets = Secrets(settings, store)
        self._guard = EgressGuard(settings.egress_allow)
        self.settings = settings
        self._store = store
        self._audit = audit
        self.break_glass = BreakGlass(store, audit, self.secrets)
        self.before_delete: Callable[[], None] = lambda: None
        """The last chance to use a connection for clearing up. It runs outside any transaction."""

    def visible(self, caller: Caller) -> list[ConnectionView]:
        with self._store.read() as session:
            rows = list(session.scalars(live_connections().where(seen_by(caller))))
        rows.sort(key=lambda row: (_LIST_ORDER.index(row.scope), row.name, row.owner))
        problems = self.secrets.unreadable([row.secret for row in rows if row.scope != "personal"])
        return [_view(caller, row, _sync(row, problems.get(row.secret))) for row in rows]

    def create(self, caller: Caller, new: NewConnection) -> ConnectionView:
        check_new(new, connection_types())
        target = ConnectionName(new.scope, new.name, new.owner_group or "")
        with self._attempt(caller, "connection.create", target):
            _authorise(caller, target)
            if new.type == "folder":
                caller.require_admin("create a connection to a folder on the server")
            if not caller.is_admin:
                connection = Connection(name=new.name, type=new.type, config=new.config, secret=new.secret)
                self.check_reach(caller, connection, target.group)
            scope, owner, name = target.key(caller)
            sealed = self.secrets.seal(new.secret)
            with self._store.write() as session:
                if find_connection(session, scope, owner, name):
                    raise ConflictError("a connection with this name already exists")
                row = ConnectionRow(
                    scope=scope,
                    owner=owner,
                    name=name,
                    type=new.type,
                    config=new.config,
                    secret=sealed,
                    secret_keys=sorted(new.secret),
                    usable_by=list(dict.fromkeys(new.usable_by)),
                    version=1,
                    guarded=not caller.is_admin,
                    created_by=caller.user,
                    changed_by=caller.user,
                )
                session.add(row)
        return _view(caller, row, sync=None)

    def rotate(self, caller: Caller, target: ConnectionName, secret: Mapping[str, str]) -> ConnectionView:
        with self._attempt(caller, "connection.rotate", target) as detail:
            _authorise(caller, target)
            while (row := self._rotated(caller, target, secret)) is None:
                pass
            detail.update(fields=sorted(secret), version=row.version)
        return _view(caller, row, _sync(row, problem=None))

    def delete(self, caller: Caller, target: ConnectionName) -> None:
        with self._attempt(caller, "connection.delete", target):
            if not caller.is_admin:
                _authorise(caller, target)
            if target.scope != "personal":  # No pipeline uses those.
                self.before_delete()
            with self._store.write() as session:
                erase(_existing(session, caller, target), caller)

    def require_usable(self, session: Session, group: str, name: str) -> ConnectionRow:
        row = usable_connection(session, group, name)
        if row is None:
            raise NotFoundError(
                f"the group {group} has no connection {name}; add it with `nova connection create`"
            )
        if is_lake(row):
            raise ConfigError(f"the connection {name} stands for Nova's lake; name a `catalog` in its place")
        return row

    def resolve(self, group: str, name: str) -> Connection:
        """With its secret, for a task of this group and no one else."""
        with self._store.read() as session:
            row = self.require_usable(session, group, name)
        return self.for_task(row)

    def for_task(self, row: ConnectionRow) -> Connection:
        connection = opened(row, self.secrets)
        return self.within_reach(connection) if row.guarded else connection

    def within_reach(self, connection: Connection) -> Connection:
        return ready_for_task(self._guard, connection)

    def check_reach(self, caller: Caller, connection: Connection, group: str) -> None:
        """For what a non-administrator saves."""
        require_trusted_for(self.settings, caller, group, connection.type)
        # pyiceberg lets a catalog's answers choose the files that it opens and the classes that it loads.
        if (
            connection.type == "iceberg"
            and (connection.config or connection.secret)
            and group not in self.settings.trusted_groups
        ):
            raise ForbiddenError(
                f"a catalog outside Nova can direct tasks to the server's files, and {group} is not a "
                "trusted group; ask an administrator to add it to [nova] trusted_groups"
            )
        checked_addresses(self._guard, connection)

    def _rotated(
        self, caller: Caller, target: ConnectionName, secret: Mapping[str, str]
    ) -> ConnectionRow | None:
        """None if someone else changed the secret meanwhile, whose fields must not be undone."""
        with self._store.read() as session:
            before = _existing(session, caller, target)
        check_rotation(secret, before.secret_keys, whole=target.scope == "managed")
        # With every field given, a rotation also replaces a secret that Vault has lost.
        kept = self.secrets.unseal(before.secret) if secret.keys() < set(before.secret_keys) else {}
        sealed = self.secrets.seal({**kept, **secret})
        with self._store.write() as session:
            row = _existing(session, caller, target)
            if row.secret != before.secret:
                return None
            row.secret = sealed
            row.version += 1
            row.last_rotated, row.break_glass = now(), None
            row.changed_at, row.changed_by = row.last_rotated, caller.user
            if row.settings is not None and (connector := connector_of(row)):
                key_of = connector.settings.key_of
                row.settings = {
                    path: value for path, value in row.settings.items() if key_of(path) not in secret
                }
            row.guarded |= not caller.is_admin and not secret.keys().isdisjoint(_SECRETS_WITH_ADDRESSES)
        return row

    def _attempt(
        self, caller: Caller, action: str, target: ConnectionName
    ) -> AbstractContextManager[dict[str, Any]]:
        name, group = target.name[:_LONGEST_AUDITED], target.group[:_LONGEST_AUDITED]
        return self._audit.attempt(caller, action, name, scope=target.scope, group=group)


def erase(row: ConnectionRow, caller: Caller) -> None:
    row.deleted_at, row.deleted_by = now(), caller.user
    row.secret, row.secret_keys, row.secret_refs = b"", [], {}


def _authorise(caller: Caller, target: ConnectionName) -> None:
    if target.scope == "group":
        caller.require_member(target.group)
    if target.scope == "managed" and not caller.is_admin:
        raise ForbiddenError("managed connections are administrators' business")


def _existing(session: Session, caller: Caller, target: ConnectionName) -> ConnectionRow:
    row = find_connection(session, *target.key(caller))
    if row is None:
        raise NotFoundError("no such connection")
    require_no_origin("connection", row.origin)
    return row


def _sync(row: ConnectionRow, problem: str | None) -> Sync | None:
    if row.scope == "personal":
        return None
    if problem:
        return Sync(ready=False, reason="SecretUnreadable", message=problem)
    return Sync(ready=True, reason="Stored")


def _view(caller: Caller, row: ConnectionRow, sync: Sync | None) -> ConnectionView:
    group = row.owner if row.scope == "group" else None
    return ConnectionView(
        name=row.name,
        scope=row.scope,
        type=row.type,
        owner_group=group,
        usable_by=row.usable_by or None,
        config=row.config,
        secret_keys=sorted({*row.secret_keys, *row.secret_refs}) if row.origin else row.secret_keys,
        managed_by=manager_of(row.origin),
        version=row.version,
        last_rotated=row.last_rotated,
        member=group is None or group in caller.groups,
        sync=sync,
        break_glass=row.break_glass,
    )
