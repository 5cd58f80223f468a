"""The connectors that come with Nova."""

from airflow_nova.providers.connectors import configs
from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.resources.ingest import WRITE_MODES

_HOME = "airflow_nova.providers"

CONNECTORS = [
    Connector(
        "postgres", "source", "postgresql", f"{_HOME}.postgres:open_source", configs.PostgresSourceConfig
    ),
    Connector(
        "mysql",
        "source",
        "mysql",
        f"{_HOME}.mysql.source:open_source",
        configs.MysqlSourceConfig,
        extra="mysql",
    ),
    Connector(
        "postgres", "sink", "postgresql", f"{_HOME}.sql_sink.postgres:open_sink", write_modes=WRITE_MODES
    ),
    Connector(
        "mysql", "sink", "mysql", f"{_HOME}.sql_sink.mysql:open_sink", write_modes=WRITE_MODES, extra="mysql"
    ),
    Connector("iceberg", "sink", "iceberg", f"{_HOME}.iceberg.sink:open_sink", write_modes=WRITE_MODES),
    Connector(
        "s3",
        "sink",
        "s3",
        f"{_HOME}.s3_sink:open_sink",
        configs.S3SinkConfig,
        write_modes=("replace", "append"),
        extra="s3",
    ),
]
