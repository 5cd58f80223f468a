"""The one registry of sources and sinks. Its entries are light: opening one imports the driver."""

from airflow_nova.providers.connectors.registry import Connector, connectors, open_sink, open_source

__all__ = ["Connector", "connectors", "open_sink", "open_source"]
