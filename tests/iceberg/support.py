"""Write through the lake, and read back with plain pyiceberg."""

from pyiceberg.catalog.sql import SqlCatalog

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


def parquet_files(settings):
    return set(settings.lake_dir.rglob("*.parquet"))
