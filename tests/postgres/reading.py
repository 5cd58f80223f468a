import pyarrow as pa

from airflow_nova.providers.connectors import open_source
from airflow_nova.resources.ingest import SourceOptions, TableOptions


def opened(database, schema=None):
    return open_source(database.connection, SourceOptions(connection="shop", schema=schema))


def rows_of(read):
    table = pa.Table.from_batches([batch for part in read.parts for batch in part()], read.schema)
    table.validate(full=True)
    return table


def read_table(database, table="t", **options):
    with opened(database) as source, source.read(table, TableOptions(**options)) as read:
        return rows_of(read)
