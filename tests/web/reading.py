from airflow_nova.providers.connectors import open_source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from tests.ingest.loading import Port, ingest


def connection_to(site, kind="rest-api", secret=None, **config):
    return Connection(name="web", type=kind, config={"baseUrl": site.url, **config}, secret=secret or {})


def opened(connection, config):
    return open_source(connection, SourceOptions(connection="web", config=config))


def rows_of(connection, config, table=None, **options):
    with (
        opened(connection, config) as source,
        source.read(table or source.discover()[0], TableOptions(**options)) as read,
    ):
        return [row for part in read.parts for batch in part() for row in batch.to_pylist()]


def api(**resource):
    return {"resources": [{"name": "t", "path": "items", **resource}]}


def load(connection, config, write=None, reload=(), write_id=None, **options):
    source = {"connection": "web", "config": config}
    [result] = ingest(Port(connection), {"*": options}, write, source, reload=reload, write_id=write_id)
    return result
