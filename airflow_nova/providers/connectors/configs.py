"""What a load may set under `config`, for each built-in connector."""

from typing import Literal

from pydantic import Field

from airflow_nova.providers.connectors.settings import Config
from airflow_nova.resources.ingest import ColumnType


class SampleConfig(Config):
    rows: int = Field(default=3, ge=0, le=10**8)
    """How many rows each resource has."""


class PostgresSourceConfig(Config):
    publication: str | None = None
    """A publication that you manage yourself. Nova makes and keeps its own when this is omitted."""


class MysqlSourceConfig(Config):
    server_id: int | None = Field(default=None, ge=1, le=2**32 - 1)
    """The replica id under which the binary log is read; a random one for each run when omitted."""


class MongodbSourceConfig(Config):
    fields: dict[str, dict[str, Literal["json"] | ColumnType]] = Field(default={})
    """For each collection, the top-level fields that become columns, with their types."""


class S3SinkConfig(Config):
    file_format: Literal["ndjson", "jsonl", "json", "parquet"] = "parquet"
    compression: Literal["none", "gzip", "snappy", "zstd"] | None = None
    """zstd for Parquet and none for JSON when omitted."""
    partition: str = "dt={{.Date}}"
    """The folder of a load's objects under the table's. `{{.Date}}` is the day of the load, in UTC."""
