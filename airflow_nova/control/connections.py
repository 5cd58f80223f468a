"""Connections: addresses in the clear, secrets encrypted and never shown again."""

from __future__ import annotations

import json
from functools import cached_property

from cryptography.fernet import Fernet
from filelock import FileLock
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.providers.objects import write_atomically
from airflow_nova.resources.connection import Connection
from airflow_nova.settings import Settings


class Connections:
    def __init__(self, settings: Settings, store: Store, audit: Audit) -> None:
        self._key_path = settings.home / "secret.key"
        self._store = store
        self._audit = audit

    def create(self, caller: Caller, group: str, connection: Connection) -> None:
        with (
            self._audit.attempt(caller, "connection.create", connection.name),
            self._store.write() as session,
        ):
            caller.require_member(group)
            caller.require_admin("create connections")
            if session.get(ConnectionRow, ("group", group, connection.name)):
                raise ConflictError("a connection with this name already exists")
            secret = self._cipher.encrypt(json.dumps(connection.secret).encode())
            fields = connection.model_dump(exclude={"secret"})
            session.add(ConnectionRow(scope="group", owner=group, secret=secret, **fields))

    def require_usable(self, session: Session, group: str, name: str) -> ConnectionRow:
        row = session.get(ConnectionRow, ("group", group, name))
        if row is None:
            raise NotFoundError(
                f"the group {group} has no connection {name}; add it with `nova connection create`"
            )
        return row

    def resolve(self, group: str, name: str) -> Connection:
        """With its secret, for a task of this group and no one else."""
        with self._store.read() as session:
            row = self.require_usable(session, group, name)
        secret = json.loads(self._cipher.decrypt(row.secret))
        return Connection(name=name, type=row.type, config=row.config, secret=secret)

    @cached_property
    def _cipher(self) -> Fernet:
        with FileLock(self._key_path.with_suffix(".lock")):
            if not self._key_path.exists():
                write_atomically(self._key_path, [Fernet.generate_key()])
        return Fernet(self._key_path.read_bytes())
