"""The enums that several RPCs share."""

from typing import Annotated, Literal

from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.messages import Prefixed

ConnectorKind = Annotated[Literal["source", "sink"] | None, Prefixed("CONNECTOR_KIND_")]
ReplicationMode = Annotated[Literal["standard", "cdc"] | None, Prefixed("REPLICATION_MODE_")]
ReadMode = Annotated[Literal["full", "incremental", "cdc"] | None, Prefixed("READ_MODE_")]
WriteMode = Annotated[
    Literal["append", "replace", "upsert", "merge", "delete"] | None, Prefixed("WRITE_MODE_")
]
ExecutionMode = Annotated[Literal["bounded", "continuous"] | None, Prefixed("EXECUTION_MODE_")]

ONLY_BOUNDED = "every run here ends by itself; use EXECUTION_MODE_BOUNDED with a schedule"


def require_bounded(mode: ExecutionMode) -> None:
    if mode == "continuous":
        raise ConfigError(f"executionMode: {ONLY_BOUNDED}")
