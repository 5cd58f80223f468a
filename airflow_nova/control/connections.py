"""Connections: addresses in the clear, secrets sealed and never shown again."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from sqlalchemy import and_, or_, select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.break_glass import BreakGlass
from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_egress import checked_addresses, ready_for_task
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConflictError, ForbiddenError, NotConfiguredError, NotFoundError
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.secrets import FernetSecrets, SecretStore
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import check_new, check_rotation
from airflow_nova.resources.connection_views import ConnectionView, NewConnection, Scope, Sync
from airflow_nova.settings import Settings

_LIST_ORDER = ("personal", "group", "managed")
_LONGEST_AUDITED = 100


class ConnectionName(NamedTuple):
    scope: Scope
    name: str
    group: str = ""

    def key(self, caller: Caller) -> tuple[str, str, str]:
        return self.scope, caller.sub if self.scope == "personal" else self.group, self.name


class Connections:
    def __init__(self, settings: Settings, store: Store, audit: Audit) -> None:
        self._secrets: SecretStore = FernetSecrets(settings.home / "secret.key")
        self._guard = EgressGuard(settings.egress_allow)
        self._store = store
        self._audit = audit
        self.break_glass = BreakGlass(store, audit, self._secrets)

    def visible(self, caller: Caller) -> list[ConnectionView]:
        own = and_(ConnectionRow.scope == "personal", ConnectionRow.owner == caller.sub)
        shared = (
            ConnectionRow.scope != "personal"
            if caller.is_admin
            else and_(ConnectionRow.scope == "group", ConnectionRow.owner.in_(caller.groups))
        )
        with self._store.read() as session:
            rows = list(session.scalars(select(ConnectionRow).where(or_(own, shared))))
        rows.sort(key=lambda row: (_LIST_ORDER.index(row.scope), row.name, row.owner))
        return [_view(caller, row, self._sync(row)) for row in rows]

    def create(self, caller: Caller, new: NewConnection) -> ConnectionView:
        check_new(new)
        target = ConnectionName(new.scope, new.name, new.owner_group or "")
        with self._attempt(caller, "connection.create", target):
            _authorise(caller, target)
            if new.type == "folder":
                caller.require_admin("create a connection to a folder on the server")
            if not caller.is_admin:
                connection = Connection(name=new.name, type=new.type, config=new.config, secret=new.secret)
                checked_addresses(self._guard, connection)
            scope, owner, name = target.key(caller)
            with self._store.write() as session:
                if session.get(ConnectionRow, (scope, owner, name)):
                    raise ConflictError("a connection with this name already exists")
                row = ConnectionRow(
                    scope=scope,
                    owner=owner,
                    name=name,
                    type=new.type,
                    config=new.config,
                    secret=self._seal_new(session, new.secret),
                    secret_keys=sorted(new.secret),
                    usable_by=list(dict.fromkeys(new.usable_by)),
                    version=1,
                    guarded=not caller.is_admin,
                )
                session.add(row)
        return _view(caller, row, sync=None)

    def rotate(self, caller: Caller, target: ConnectionName, secret: Mapping[str, str]) -> ConnectionView:
        with self._attempt(caller, "connection.rotate", target) as detail, self._store.write() as session:
            _authorise(caller, target)
            row = _existing(session, caller, target)
            check_rotation(secret, row.secret_keys, whole=target.scope == "managed")
            row.secret = self._secrets.seal({**self._secrets.unseal(row.secret), **secret})
            row.version += 1
            row.last_rotated, row.break_glass = now(), None
            detail.update(fields=sorted(secret), version=row.version)
        return _view(caller, row, self._sync(row))

    def delete(self, caller: Caller, target: ConnectionName) -> None:
        with self._attempt(caller, "connection.delete", target), self._store.write() as session:
            if not caller.is_admin:
                _authorise(caller, target)
            session.delete(_existing(session, caller, target))

    def require_usable(self, session: Session, group: str, name: str) -> ConnectionRow:
        """The group's own connection, or else a managed one that lists the group."""
        if own := session.get(ConnectionRow, ("group", group, name)):
            return own
        managed = session.get(ConnectionRow, ("managed", "", name))
        if managed and group in managed.usable_by:
            return managed
        raise NotFoundError(
            f"the group {group} has no connection {name}; add it with `nova connection create`"
        )

    def resolve(self, group: str, name: str) -> Connection:
        """With its secret, for a task of this group and no one else."""
        with self._store.read() as session:
            row = self.require_usable(session, group, name)
        connection = Connection(
            name=name, type=row.type, config=row.config, secret=self._secrets.unseal(row.secret)
        )
        return ready_for_task(self._guard, connection) if row.guarded else connection

    def _seal_new(self, session: Session, secret: Mapping[str, str]) -> bytes:
        # Fails if the key is lost or wrong. Secrets under two keys could never all be read again.
        if earlier := session.scalar(select(ConnectionRow).where(ConnectionRow.secret != b"").limit(1)):
            self._secrets.unseal(earlier.secret)
        return self._secrets.seal(secret)

    def _sync(self, row: ConnectionRow) -> Sync | None:
        if row.scope == "personal":
            return None
        try:
            self._secrets.unseal(row.secret)
        except NotConfiguredError as error:
            return Sync(ready=False, reason="SecretUnreadable", message=str(error))
        return Sync(ready=True, reason="Stored")

    def _attempt(
        self, caller: Caller, action: str, target: ConnectionName
    ) -> AbstractContextManager[dict[str, Any]]:
        name, group = target.name[:_LONGEST_AUDITED], target.group[:_LONGEST_AUDITED]
        return self._audit.attempt(caller, action, name, scope=target.scope, group=group)


def _authorise(caller: Caller, target: ConnectionName) -> None:
    if target.scope == "group":
        caller.require_member(target.group)
    if target.scope == "managed" and not caller.is_admin:
        raise ForbiddenError("managed connections are administrators' business")


def _existing(session: Session, caller: Caller, target: ConnectionName) -> ConnectionRow:
    row = session.get(ConnectionRow, target.key(caller))
    if row is None:
        raise NotFoundError("no such connection")
    return row


def _view(caller: Caller, row: ConnectionRow, sync: Sync | None) -> ConnectionView:
    group = row.owner if row.scope == "group" else None
    return ConnectionView(
        name=row.name,
        scope=row.scope,
        type=row.type,
        owner_group=group,
        usable_by=row.usable_by or None,
        config=row.config,
        secret_keys=row.secret_keys,
        version=row.version,
        last_rotated=row.last_rotated,
        member=group is None or group in caller.groups,
        sync=sync,
        break_glass=row.break_glass,
    )
