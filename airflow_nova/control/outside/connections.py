"""Connections from outside. They hold references to their secrets, and never a value."""

from __future__ import annotations

from dataclasses import dataclass

from airflow_nova.control.connection_rows import find_connection, live_connections
from airflow_nova.control.connections import Connections, erase
from airflow_nova.control.outside.mirror import OUTSIDE, name_taken
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.providers.connectors.types import connection_types
from airflow_nova.resources.connection_rules import check_new
from airflow_nova.resources.connection_views import NewConnection
from airflow_nova.resources.custom_resource_kinds import ConnectionResource
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS


def full_name(owner: str | None, name: str) -> str:
    """Two groups may each have a connection of one name."""
    return f"{owner}/{name}" if owner else name


@dataclass
class ConnectionMirror:
    store: Store
    connections: Connections
    noun = "connection"
    removal = "delete"

    def origins(self) -> dict[str, str]:
        with self.store.read() as session:
            rows = session.scalars(live_connections().where(ConnectionRow.origin.is_not(None)))
            return {full_name(row.owner, row.name): row.origin for row in rows if row.origin}

    def apply(self, wanted: ConnectionResource, origin: str) -> bool:
        spec, name, owner = wanted.spec, wanted.metadata.name, wanted.spec.owner_group or ""
        prefix = owner or ADMINISTRATORS
        references = {key: f"{prefix}/{name}/{key}" for key in spec.secret.keys}
        new = NewConnection(
            name=name, secret=references, **spec.model_dump(by_alias=False, exclude={"secret"})
        )
        check_new(new, connection_types())
        for reference in references.values():
            self.connections.secrets.referred(prefix, reference)
        fields = {
            "type": spec.type,
            "config": spec.config,
            "secret_refs": references,
            "usable_by": list(dict.fromkeys(spec.usable_by)),
            "origin": origin,
        }
        with self.store.write() as session:
            row = find_connection(session, spec.scope, owner, name)
            if row and row.origin is None:
                raise name_taken(self.noun, name)
            if row and all(getattr(row, key) == value for key, value in fields.items()):
                return False
            row = row or ConnectionRow(
                scope=spec.scope, owner=owner, name=name, secret=b"", version=0, created_by=OUTSIDE.user
            )
            for key, value in fields.items():
                setattr(row, key, value)
            row.version, row.changed_at, row.changed_by = row.version + 1, now(), OUTSIDE.user
            session.add(row)
        return True

    def remove(self, name: str) -> None:
        owner, _, name = name.rpartition("/")
        with self.store.write() as session:
            if (row := find_connection(session, "group" if owner else "managed", owner, name)) and row.origin:
                erase(row, OUTSIDE)
