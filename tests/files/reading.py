import pickle

import pyarrow as pa

from airflow_nova.providers.files import FileSource
from airflow_nova.resources.ingest import SourceOptions, TableOptions


def source_of(folder, contents, **options):
    """The files are stored without their names, as a deployed bundle's are."""
    files = {}
    for number, (name, content) in enumerate(contents.items()):
        files[name] = folder / str(number)
        files[name].write_bytes(content.encode() if isinstance(content, str) else content)
    return FileSource(files, SourceOptions(**{"files": "**", **options}))


def table_of(source, name, **options):
    with source.read(name, TableOptions(**options)) as read:
        batches = [batch for part in read.parts for batch in pickle.loads(pickle.dumps(part))()]
    table = pa.Table.from_batches(batches, read.schema)
    table.validate(full=True)
    assert read.estimated_rows == len(table)
    return table


def load(folder, contents, types=None, exclude=(), **options):
    source = source_of(folder, contents, **options)
    (name,) = source.discover()
    return table_of(source, name, types=types or {}, exclude=list(exclude))
