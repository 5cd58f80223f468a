"""Connections. A secret goes in, and only a reference to it comes back."""

from __future__ import annotations

from pydantic import Field, JsonValue

from airflow_nova.control.connection_settings import connector_of, references_of, settings_of
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.connectors import named_connector
from airflow_nova.nova_views.ingestion_rpc.enums import ConnectorKind, ExecutionMode, ReplicationMode
from airflow_nova.nova_views.ingestion_rpc.listing import ROW_KEYS, ListRequest
from airflow_nova.nova_views.ingestion_rpc.messages import TENANT, Audited, ById, Int64, Message
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.providers.connectors.registry import Kind
from airflow_nova.providers.connectors.settings import nested
from airflow_nova.providers.secrets import stored_reference


class NewConnection(Message):
    kind: ConnectorKind = None
    name: str = ""
    connector: str = ""
    config: dict[str, JsonValue] = Field(default={})
    secret_refs: dict[str, str] = Field(default={})


class EditedConnection(NewConnection):
    id: str = ""
    version: Int64 = 0
    replication: ReplicationMode = None


class Connection(EditedConnection, Audited):
    tenant_id: str = TENANT
    execution_modes: list[ExecutionMode] = Field(default=["bounded"])

    @classmethod
    def of(cls, row: ConnectionRow, kind: Kind | None = None) -> Connection:
        shown = {"id": row.id, "name": row.display_name, "version": row.version, **Audited.fields_of(row)}
        connector = connector_of(row, kind)
        if connector is None:
            references = {key: stored_reference(row.id, key) for key in row.secret_keys}
            return cls(**shown, connector=row.type, config=row.config, secret_refs=references)
        settings = settings_of(row, connector)
        return cls(
            **shown,
            kind=connector.kind,
            connector=connector.name,
            config=nested(connector.settings, settings),
            secret_refs=references_of(row, connector),
            replication=settings.get("replication", "standard") if connector.kind == "source" else None,
        )


class UpdateConnectionRequest(Message):
    connection: EditedConnection = EditedConnection()


class ListConnectionsRequest(ListRequest):
    kind: ConnectorKind = None
    include_deleted: bool = False


@rpc
def create_connection(call: Call, request: NewConnection) -> Answer:
    connector = named_connector(request.connector, request.kind)
    row = call.services.connection_edits.create(
        call.caller, call.group, connector, request.name, request.config, request.secret_refs
    )
    return {"connection": Connection.of(row)}


@rpc
def update_connection(call: Call, request: UpdateConnectionRequest) -> Answer:
    edited, edits = request.connection, call.services.connection_edits
    before = Connection.of(edits.get(call.caller, edited.id), edited.kind)
    connector = named_connector(edited.connector or before.connector, edited.kind or before.kind)
    if before.replication and edited.replication not in (None, before.replication):
        raise ConfigError("a connection's replication mode cannot change; create another")
    row = edits.update(
        call.caller, edited.id, edited.version, connector, edited.name, edited.config, edited.secret_refs
    )
    return {"connection": Connection.of(row, connector.kind)}


@rpc
def get_connection(call: Call, request: ById) -> Answer:
    return {"connection": Connection.of(call.services.connection_edits.get(call.caller, request.id))}


@rpc
def list_connections(call: Call, request: ListConnectionsRequest) -> Answer:
    rows = call.services.connection_edits.visible(call.caller, request.include_deleted)
    of_kind = (row for row in rows if request.kind is None or connector_of(row, request.kind))
    page, pagination = request.page(of_kind, ROW_KEYS)
    return {"connections": [Connection.of(row, request.kind) for row in page], "pagination": pagination}


@rpc
def delete_connection(call: Call, request: ById) -> Answer:
    call.services.connection_edits.delete(call.caller, request.id)
    return {}
