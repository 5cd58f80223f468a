"""dlt's fastest way from Postgres to Iceberg. Arguments: URL, table, split column, folder."""

import os
import sys

import dlt
from dlt.sources.sql_database import sql_table

url, table, split_column, folder = sys.argv[1:]
backend = {"return_type": "arrow_stream", "conn": url}
if split_column:
    backend |= {"partition_on": split_column, "partition_num": os.cpu_count()}
reflection_url = url.replace("postgresql:", "postgresql+psycopg2:")
rows = sql_table(credentials=reflection_url, table=table, backend="connectorx", backend_kwargs=backend)
pipeline = dlt.pipeline(
    "bench",
    pipelines_dir=f"{folder}/state",
    destination=dlt.destinations.filesystem(f"{folder}/lake"),
    dataset_name="bench",
)
pipeline.run(rows, write_disposition="replace", table_format="iceberg", loader_file_format="parquet")
