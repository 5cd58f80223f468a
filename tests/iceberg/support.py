"""Write through the lake, and read back with plain pyiceberg."""

import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record

from airflow_nova.resources.names import TableName

NAME = TableName("warehouse", "s", "t")


def put(lake, rows, mode="append", write_id=None, name=NAME):
    with lake.write(name, rows.schema, mode, write_id) as write:
        write.commit(write.target.write(rows.to_batches()))
    return write


def plain_catalog(settings):
    settings.lake_dir.mkdir(parents=True, exist_ok=True)
    return SqlCatalog(
        "warehouse", uri=f"sqlite:///{settings.lake_dir}/catalog.db", warehouse=f"file://{settings.lake_dir}"
    )


def plain_table(settings, name="s.t"):
    return plain_catalog(settings).load_table(name)


def foreign_table(settings, schema, **options):
    """A table that pyiceberg created, with its own defaults."""
    catalog = plain_catalog(settings)
    catalog.create_namespace_if_not_exists("s")
    return catalog.create_table("s.t", schema, **options)


def read(settings, name="s.t", **scan):
    return plain_table(settings, name).scan(**scan).to_arrow().to_pylist()


def ids(settings, **scan):
    return sorted(row["id"] for row in read(settings, **scan))


def live_files(settings):
    return {task.file.file_path for task in plain_table(settings).scan().plan_files()}


def add_deletes(settings, rows, content):
    """Commits a delete file, as Trino or Flink would. pyiceberg has no call for it."""
    table = plain_table(settings)
    path = settings.lake_dir / f"deletes-{len(table.snapshots())}.parquet"
    pq.write_table(rows, path)
    file = DataFile.from_args(
        content=content,
        file_path=f"file://{path}",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=rows.num_rows,
        file_size_in_bytes=path.stat().st_size,
        equality_ids=[1] if content == DataFileContent.EQUALITY_DELETES else None,
    )
    with pytest.MonkeyPatch.context() as patch, table.transaction() as change:
        patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        change.update_snapshot().fast_append().append_data_file(file).commit()


def parquet_files(settings):
    return set(settings.lake_dir.rglob("*.parquet"))
