"""The name under which a route reads a database's log."""

from airflow_nova.providers.change_log import Follower
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.object_keys import digest_of


def follower_of(spec: Ingest, sink_identity: str) -> Follower:
    """Two homes that load the same names into lakes of their own are two followers."""
    label = follower_label(spec)
    return Follower(digest_of(f"{sink_identity} {label}".encode())[:20], label)


def follower_label(spec: Ingest) -> str:
    sink = spec.sink
    return f"{sink.connection or sink.catalog}.{sink.schema_name}: {', '.join(sorted(spec.tables))}"
