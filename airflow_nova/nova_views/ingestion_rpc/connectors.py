"""Connectors, their settings, and what a source holds."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from airflow_nova.control.connection_settings import connector_of, settings_of
from airflow_nova.control.graph_nodes import load_options, source_options
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.control.surveys import run_survey
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.nova_views.ingestion_rpc.codes import UnimplementedError
from airflow_nova.nova_views.ingestion_rpc.config_schema import ConfigField, config_fields
from airflow_nova.nova_views.ingestion_rpc.enums import ConnectorKind, ReplicationMode
from airflow_nova.nova_views.ingestion_rpc.listing import ListRequest
from airflow_nova.nova_views.ingestion_rpc.messages import Message, Prefixed
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.providers.connectors.checks import SettingsError
from airflow_nova.providers.connectors.registry import Connector, Kind, connectors, find_connector
from airflow_nova.providers.connectors.settings import fields_of, flattened
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.graph_checks import Fault
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.runtime.ingest.cursors import cursor_candidates
from airflow_nova.runtime.survey import Survey

DISCOVERY_SECONDS = 5
COLUMNS_SECONDS = 30
_VERSION = "1"


class ConnectorSpec(Message):
    name: str
    display_name: str
    description: str
    kind: ConnectorKind
    version: str = _VERSION
    modes: list[ReplicationMode]
    config_schema: dict[str, list[ConfigField]]
    schema_field: str | None
    maturity: Annotated[Literal["alpha", "beta", "stable"], Prefixed("CONNECTOR_MATURITY_")]

    @classmethod
    def of(cls, connector: Connector) -> ConnectorSpec:
        return cls(
            name=connector.name,
            display_name=connector.title or connector.name,
            description=connector.description,
            kind=connector.kind,
            modes=list(connector.replications),
            config_schema={"fields": config_fields(connector)},
            schema_field=(connector.kind == "sink" and connector.schema_field) or None,
            maturity=connector.maturity,
        )


class ListConnectorsRequest(ListRequest):
    kind: ConnectorKind = None


class ConnectorRequest(Message):
    kind: ConnectorKind = None
    connector: str = ""


class ConfigRequest(ConnectorRequest):
    config: dict[str, JsonValue] = Field(default={})
    connection_id: str = ""


class ColumnsRequest(ConfigRequest):
    resources: list[str] = Field(default=[])


@rpc
def list_connectors(call: Call, request: ListConnectorsRequest) -> Answer:
    of_kind = (each for each in connectors() if request.kind in (None, each.kind))
    page, pagination = request.page(of_kind, {"name": lambda each: f"{each.name} {each.title}"})
    return {"connectors": list(map(ConnectorSpec.of, page)), "pagination": pagination}


@rpc
def get_connector(call: Call, request: ConnectorRequest) -> Answer:
    if request.kind is None:
        raise ConfigError("kind: a name can be both a source and a sink; say which")
    if connector := find_connector(request.connector, request.kind):
        return {"connector": ConnectorSpec.of(connector)}
    raise NotFoundError(f"no {request.kind} connector has this name")


@rpc
def validate_config(call: Call, request: ConfigRequest) -> Answer:
    connector, row = _subject(call, request, request.kind)
    faults: list[Fault] = []
    try:
        call.services.connection_edits.overlaid(connector, row, request.config)
    except SettingsError as error:
        faults = error.faults
    return {"valid": not faults, "errors": [fault._asdict() for fault in faults]}


@rpc
def discover_resources(call: Call, request: ConfigRequest) -> Answer:
    """Nothing is cached, so `refresh` changes nothing."""
    survey = survey_of(call, request, [EVERY_TABLE], DISCOVERY_SECONDS)
    selectable, columns = set(survey.selectable), survey.columns or {}
    resources = [
        {
            "name": name,
            "displayName": name,
            "selector": name,
            "isSelectable": name in selectable,
            "primaryKey": [column.name for column in columns.get(name, ()) if column.is_key],
        }
        for name in [*survey.selectable, *sorted(survey.nameable - selectable)]
    ]
    return {"resources": resources}


@rpc
def get_resource_columns(call: Call, request: ColumnsRequest) -> Answer:
    survey = survey_of(call, request, request.resources or [EVERY_TABLE], COLUMNS_SECONDS)
    if survey.columns is None:
        raise UnimplementedError("this source cannot tell its columns before it is read")
    names = list(dict.fromkeys(request.resources)) or survey.selectable
    if unknown := sorted(set(names) - survey.nameable):
        raise NotFoundError(f"the source has no resource {unknown[0][:200]!r}")
    return {
        "resources": [{"resource": name, "columns": _columns(survey.columns.get(name, []))} for name in names]
    }


def named_connector(name: str, kind: Kind | None) -> Connector:
    if kind is None:
        raise ConfigError("kind: say whether this is a source or a sink")
    if connector := find_connector(name, kind):
        return connector
    known = ", ".join(each.name for each in connectors() if each.kind == kind)
    raise ConfigError(f"connector: no {kind} has this name; use one of {known}")


def _subject(call: Call, request: ConfigRequest, kind: Kind | None) -> tuple[Connector, ConnectionRow | None]:
    if not request.connection_id:
        return named_connector(request.connector, kind), None
    row = call.services.connection_edits.usable(call.caller, request.connection_id)
    connector = connector_of(row, kind)
    if connector is None:
        raise UnimplementedError(f"this connection has no {kind or 'source or sink'} connector")
    if request.connector not in ("", connector.name):
        raise ConfigError(f"connector: this connection's is {connector.name}")
    return connector, row


def survey_of(call: Call, request: ConfigRequest, wanted: list[str], seconds: int) -> Survey:
    if find_connector(request.connector, "sink") and not find_connector(request.connector, "source"):
        raise UnimplementedError(f"{request.connector} is a sink, and has no resources to discover")
    connector, row = _subject(call, request, "source")
    connection = call.services.connection_edits.trial(call.caller, connector, row, request.config)
    own = {
        path: value for path, value in flattened(request.config).items() if path in fields_of(connector.node)
    }
    options = load_options(connector, own, settings_of(row, connector) if row else {})
    return run_survey(
        call.services.workers,
        call.services.settings,
        connection,
        source_options(connection.name, options, {}),
        wanted,
        seconds,
    )


def _columns(columns: list[SourceColumn]) -> list[dict[str, Any]]:
    candidates = {candidate.column.name: candidate for candidate in cursor_candidates(columns)}
    described = []
    for column in columns:
        candidate = candidates.get(column.name)
        described.append(
            {
                "name": column.name,
                "logicalType": column.logical_type,
                "nativeType": column.native_type,
                "isNullable": column.is_nullable,
                "isPrimaryKey": column.is_key,
                "isCursorEligible": candidate is not None,
                "isConfigurable": candidate is not None,
                "isCursorRecommended": bool(candidate and candidate.recommended),
                "recommendationRank": candidate.rank if candidate else 0,
                "warning": candidate.warning if candidate else "",
                "supportsLookback": bool(candidate) and not column.logical_type.startswith("int"),
            }
        )
    return described
