import pyarrow as pa

from airflow_nova.providers.connectors import open_source
from airflow_nova.resources.ingest import SourceOptions, TableOptions


def table_of(source, table="t", within=None, **options):
    with source.read(table, TableOptions(**options), *filter(None, [within])) as read:
        return pa.Table.from_batches([batch for part in read.parts for batch in part()], read.schema)


def opened(connection, files=None, **config):
    return open_source(connection, SourceOptions(connection="shop", config=config), files=files)


def columns_of(connection, table="t", config=None, **options):
    with opened(connection, **config or {}) as source:
        return table_of(source, table, **options).to_pydict()
