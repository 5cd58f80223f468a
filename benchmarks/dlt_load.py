"""dlt's fastest way from a database to Iceberg or to Postgres."""

import argparse
import os

import dlt
from dlt.sources.sql_database import sql_database

parser = argparse.ArgumentParser(description=__doc__)
for name in ("url", "tables", "split_column", "folder", "--postgres"):
    parser.add_argument(name)
parser.add_argument("--upsert", action="store_true")
options = parser.parse_args()

backend = {"return_type": "arrow_stream", "conn": options.url}
if options.split_column:
    backend |= {"partition_on": options.split_column, "partition_num": os.cpu_count()}
rows = sql_database(
    credentials=options.url.replace("postgresql:", "postgresql+psycopg2:").replace(
        "mysql:", "mysql+pymysql:"
    ),
    table_names=options.tables.split(","),
    backend="connectorx",
    backend_kwargs=backend,
)
if options.upsert:
    rows.resources[options.tables].apply_hints(incremental=dlt.sources.incremental("updated_at"))
pipeline = dlt.pipeline(
    "bench",
    pipelines_dir=f"{options.folder}/state",
    destination=(
        dlt.destinations.postgres(options.postgres)
        if options.postgres
        else dlt.destinations.filesystem(f"{options.folder}/lake")
    ),
    dataset_name="dlt",
)
# A first load by upsert takes minutes, and is not what is measured.
merges = options.upsert and not pipeline.first_run
pipeline.run(
    rows,
    write_disposition={"disposition": "merge", "strategy": "upsert"} if merges else "replace",
    table_format=None if options.postgres else "iceberg",
    loader_file_format="parquet",
)
