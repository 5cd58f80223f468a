"""Connections by id and in their connectors' terms, as the ingestion API has them."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import String, cast, or_, select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.conflicts import StaleError
from airflow_nova.control.connection_rows import is_lake, seen_by, usable_connection
from airflow_nova.control.connection_settings import (
    Draft,
    connector_of,
    draft_of,
    opened,
    references_of,
    settings_of,
)
from airflow_nova.control.connections import Connections, erase
from airflow_nova.control.pipelines import IS_CURRENT_VERSION, current_pipeline, live_pipelines
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import ConnectionRow, PipelineRow, VersionRow
from airflow_nova.control.trust import require_trusted_for
from airflow_nova.errors import ConfigError, ConflictError, NotConfiguredError, NotFoundError
from airflow_nova.providers.connectors import Connector
from airflow_nova.providers.connectors.settings import flattened
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.managed_by import require_no_origin
from airflow_nova.resources.titles import checked_title, free_name


@dataclass
class ConnectionEdits:
    store: Store
    audit: Audit
    connections: Connections

    def visible(self, caller: Caller, include_deleted: bool) -> list[ConnectionRow]:
        query = select(ConnectionRow).where(seen_by(caller)).order_by(ConnectionRow.id)
        with self.store.read() as session:
            return list(session.scalars(query if include_deleted else query.filter_by(deleted_at=None)))

    def get(self, caller: Caller, connection_id: str) -> ConnectionRow:
        with self.store.read() as session:
            return _by_id(session, caller, connection_id)

    def create(
        self,
        caller: Caller,
        group: str,
        connector: Connector,
        title: str,
        config: Mapping[str, Any],
        references: Mapping[str, str],
    ) -> ConnectionRow:
        with self.audit.attempt(caller, "connection.create", title, scope="group", group=group) as line:
            caller.require_member(group)
            row = ConnectionRow(
                id=str(uuid.uuid4()),
                scope="group",
                owner=group,
                title=checked_title(title),
                kind=connector.kind,
                type=connector.connection_type,
                version=1,
                guarded=not caller.is_admin,
                created_by=caller.user,
            )
            draft = draft_of(connector, flattened(config), references, group, None, self.connections.secrets)
            if row.guarded:
                self.connections.check_reach(caller, draft.connection(title), group)
            sealed = self.connections.secrets.seal(draft.secret)
            with self.store.write() as session:
                # Nor the name of a managed one, whose place it would take in the group's pipelines.
                row.name = free_name(title, row.id, lambda name: usable_connection(session, group, name))
                _fill(caller, row, draft, sealed)
                session.add(row)
            line["name"] = row.name
        return row

    def update(
        self,
        caller: Caller,
        connection_id: str,
        version: int,
        connector: Connector,
        title: str,
        config: Mapping[str, Any],
        references: Mapping[str, str],
    ) -> ConnectionRow:
        with self.audit.attempt(caller, "connection.update", connection_id) as line:
            row = self.get(caller, connection_id)
            line.update(name=row.name, scope=row.scope)
            _require_own(caller, row)
            _require_current(row, version)
            if connector_of(row, connector.kind) != connector:
                raise ConfigError("a connection's connector and kind cannot change; create another")
            values = flattened(config)
            if not references and not any(connector.settings.is_secret(*each) for each in values.items()):
                references = references_of(row, connector)
            draft, guarded = self._revised(caller, row, connector, values, references)
            _require_same_nature(row, draft)
            if guarded:
                self.connections.check_reach(caller, draft.connection(row.name), row.owner)
            sealed = self.connections.secrets.seal(draft.secret)
            # DNS and Vault were asked outside the transaction, so someone may have come first meanwhile.
            with self.store.write() as session:
                row = _by_id(session, caller, connection_id)
                _require_current(row, version)
                row.title, row.guarded = checked_title(title) if title else row.title, guarded
                row.version += 1
                if draft.secret and not draft.reused:
                    row.last_rotated, row.break_glass = now(), None
                _fill(caller, row, draft, sealed)
        return row

    def delete(self, caller: Caller, connection_id: str) -> None:
        self.connections.before_delete()
        with (
            self.audit.attempt(caller, "connection.delete", connection_id) as line,
            self.store.write() as session,
        ):
            row = _by_id(session, caller, connection_id)
            if row.deleted_at:
                raise NotFoundError("no such connection")
            line.update(name=row.name, scope=row.scope)
            require_no_origin("connection", row.origin)
            if user := _first_user(session, row):
                raise ConflictError(
                    f"the pipeline {user.display_name} uses this connection; change or delete it first"
                )
            erase(row, caller)

    def usable(self, caller: Caller, connection_id: str) -> ConnectionRow:
        """One whose secrets may be used for this caller."""
        with self.store.read() as session:
            row = session.get(ConnectionRow, connection_id)
            if not (row and row.scope == "managed" and caller.groups.intersection(row.usable_by)):
                row = _by_id(session, caller, connection_id)
                _require_own(caller, row)
        if row.deleted_at:
            raise NotFoundError("no such connection")
        return row

    def overlaid(self, connector: Connector, row: ConnectionRow | None, config: Mapping[str, Any]) -> Draft:
        """`config` over the row's settings and secrets. Reaches nothing."""
        values, references = _overlay(connector, row, config)
        return draft_of(
            connector, values, references, _group(row) if row else None, row, self.connections.secrets
        )

    def trial(
        self, caller: Caller, connector: Connector, row: ConnectionRow | None, config: Mapping[str, Any]
    ) -> Connection:
        """For a look at a source with settings that are not saved."""
        group = row.owner if row else ""
        require_trusted_for(self.connections.settings, caller, group, connector.connection_type)
        if row is None:
            draft, guarded = self.overlaid(connector, None, config), not caller.is_admin
        elif not flattened(config):
            return self.connections.for_task(row)
        else:
            draft, guarded = self._revised(caller, row, connector, *_overlay(connector, row, config))
        connection = draft.connection(row.name if row else connector.name)
        return self.connections.within_reach(connection) if guarded else connection

    def _revised(
        self,
        caller: Caller,
        row: ConnectionRow,
        connector: Connector,
        values: dict[str, Any],
        references: Mapping[str, str],
    ) -> tuple[Draft, bool]:
        """The draft, and whether it must pass the guard: that goes by who last changed where it leads."""
        secrets = self.connections.secrets
        draft = draft_of(connector, values, references, _group(row), row, secrets)
        try:
            before = opened(row, secrets)
        except (NotConfiguredError, ConfigError):
            # A reference that no longer resolves must not stand in the way of replacing it.
            before = Connection(name=row.name, type=row.type, config=row.config, secret={})
        draft.check_address(before)
        after, address = draft.connection(row.name), connector.settings.address
        if (after.config, address(after)) == (before.config, address(before)):
            return draft, row.guarded
        if row.scope == "managed":
            caller.require_admin("change the settings of a managed connection")
        return draft, not caller.is_admin


def _fill(caller: Caller, row: ConnectionRow, draft: Draft, sealed: bytes) -> None:
    row.secret, row.secret_keys, row.secret_refs = sealed, sorted(draft.secret), draft.secret_refs
    row.settings, row.config = draft.settings, draft.config
    row.changed_at, row.changed_by = now(), caller.user


def _by_id(session: Session, caller: Caller, connection_id: str) -> ConnectionRow:
    if not connection_id:
        raise ConfigError("give the connection's id")
    row = session.scalar(select(ConnectionRow).filter_by(id=connection_id).where(seen_by(caller)))
    if row is None:
        raise NotFoundError("no such connection")
    return row


def _group(row: ConnectionRow) -> str | None:
    return row.owner if row.scope == "group" else None


def _require_own(caller: Caller, row: ConnectionRow) -> None:
    if group := _group(row):
        caller.require_member(group)


def _require_current(row: ConnectionRow, version: int) -> None:
    require_no_origin("connection", row.origin)
    if row.deleted_at:
        raise ConflictError("this connection was deleted; create a new one")
    if row.version != version:
        raise StaleError(f"the connection is at version {row.version}, not {version}; read it again")


def _require_same_nature(row: ConnectionRow, draft: Draft) -> None:
    """These were compiled into the versions that use the connection."""
    if draft.settings.get("replication", "standard") != (row.settings or {}).get("replication", "standard"):
        raise ConfigError("a connection's replication mode cannot change; create another")
    if row.type == "iceberg" and is_lake(row) == bool(draft.config or draft.secret or draft.secret_refs):
        raise ConfigError(
            "a connection cannot change between Nova's lake and an outside catalog; create another"
        )


def _overlay(
    connector: Connector, row: ConnectionRow | None, config: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    if row is None:
        return flattened(config), {}
    return settings_of(row, connector) | flattened(config), references_of(row, connector)


def _first_user(session: Session, row: ConnectionRow) -> PipelineRow | None:
    """A live pipeline whose current version, or notifier, uses the connection."""
    in_graph = cast(VersionRow.graph, String).contains(row.id)
    # Only the pipelines that mention the name at all are parsed.
    named = (
        cast(text, String).contains(f'"{row.name}"') for text in (VersionRow.definition, PipelineRow.notify)
    )
    suspects = (
        live_pipelines()
        .join(VersionRow, IS_CURRENT_VERSION)
        .add_columns(in_graph)
        .where(or_(in_graph, *named))
    )
    for pipeline, is_in_graph in session.execute(suspects):
        if usable_connection(session, pipeline.owner_group, row.name) is row and (
            is_in_graph or row.name in current_pipeline(session, pipeline).connections
        ):
            return pipeline
    return None
