"""The types of connection, which follow from the registry."""

from __future__ import annotations

from airflow_nova.providers.connectors.registry import connectors
from airflow_nova.providers.connectors.settings import ConnectionSettings
from airflow_nova.resources.connection_rules import Required

_WITHOUT_CONNECTOR = {
    "generic": Required(),
    "folder": Required(("path",), None, is_path=True),
    "kafka": Required(("bootstrapServers",)),
}


def connection_types() -> dict[str, Required]:
    """Those that the REST API makes."""
    return _WITHOUT_CONNECTOR | {
        each.connection_type: each.settings.required for each in connectors() if each.settings.required
    }


def settings_of_type(connection_type: str) -> type[ConnectionSettings]:
    found = (each.settings for each in connectors() if each.connection_type == connection_type)
    return next(found, ConnectionSettings)


def runs_code(connection_type: str) -> bool:
    return any(each.runs_code for each in connectors() if each.connection_type == connection_type)
