"""What a graph's node may set, for each built-in connector."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import Field

from airflow_nova.providers.connectors import configs
from airflow_nova.providers.connectors.settings import Ignored, NodeConfig
from airflow_nova.settings import DEFAULT_CATALOG

_NAMED_AFTER_SOURCE = "When omitted, the name of the source's connection."


class SampleNode(configs.SampleConfig, NodeConfig):
    pass


class _DatabaseSourceNode(NodeConfig):
    snapshot_mode: Literal["initial", "none"] = "initial"
    """For `cdc`: `none` leaves out the rows that a table has when it is first followed."""
    page_size: Ignored[int]
    shard_pages: Ignored[int]
    max_conns: Ignored[int]

    def load_options(self) -> dict[str, Any]:
        return {"snapshot": self.snapshot_mode}


class PostgresSourceNode(_DatabaseSourceNode):
    schema_name: str | None = Field(default=None, alias="schema")
    scan_strategy: Ignored[Literal["auto", "keyset", "bitmap", "ctid"]]


class MysqlSourceNode(configs.MysqlSourceConfig, _DatabaseSourceNode):
    database: str | None = None
    """The database to read; the connection's when omitted."""


class MongodbSourceNode(configs.MongodbSourceConfig, NodeConfig):
    database: str | None = None


class _DatabaseSinkNode(NodeConfig):
    mode: Literal["typed"] = "typed"
    """A column for each of the source's, in its type."""
    schema_evolution: Literal["disabled", "strict", "nullable_add"] = "disabled"
    """With `strict` a new column fails the table. Otherwise it is added, and may hold NULL."""

    def load_options(self) -> dict[str, Any]:
        return {"schemaChanges": "strict" if self.schema_evolution == "strict" else "add"}


class PostgresSinkNode(_DatabaseSinkNode):
    schema_name: str | None = Field(default=None, alias="schema", description=_NAMED_AFTER_SOURCE)


class MysqlSinkNode(_DatabaseSinkNode):
    database: str | None = Field(default=None, description=_NAMED_AFTER_SOURCE)


class MongodbSinkNode(NodeConfig):
    database: str | None = Field(default=None, description=_NAMED_AFTER_SOURCE)


class IcebergNode(NodeConfig):
    namespace: str | None = Field(default=None, description=_NAMED_AFTER_SOURCE)
    nova_catalog: str = DEFAULT_CATALOG
    """Which catalog of Nova's lake, if the connection has none of its own."""
    stage_buffer_limit_mb: Ignored[int]
    commit_concurrency: Ignored[int]

    def load_options(self) -> dict[str, Any]:
        return {"catalog": self.nova_catalog}


class S3Node(configs.S3SinkConfig, NodeConfig):
    prefix: str | None = Field(default=None, description=_NAMED_AFTER_SOURCE)
    file_format: Literal["ndjson", "jsonl", "json", "parquet"] = "ndjson"
    part_size_mib: Ignored[int]
    upload_concurrency: Ignored[int]
