"""An empty schema in each kind of sink, with a way to read it that is not the sink's own."""

import io
import json
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_nova.providers.connectors import open_sink
from airflow_nova.providers.sink import DELETED, Shape
from airflow_nova.resources.ingest import SinkOptions
from tests.ingest.loading import lake_table

PAIRS = pa.schema({"id": pa.int64(), "v": pa.large_string()})


def ordered(rows):
    return sorted(map(tuple, rows), key=lambda row: [(value is not None, value) for value in row])


def batch(rows, schema=PAIRS):
    return pa.RecordBatch.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


@dataclass
class Place:
    kind: str
    settings: object
    schema: str = "raw"
    connection: object = None
    server: object = None
    config: dict = field(default_factory=dict)

    def opened(self):
        if self.kind == "iceberg":
            from airflow_nova.providers.iceberg import Lake
            from airflow_nova.providers.lake_sink.sink import LakeSink

            return nullcontext(LakeSink(Lake(self.settings), "warehouse", self.schema))
        options = SinkOptions(connection="sink", schema=self.schema, config=self.config)
        return open_sink(self.connection, options, self.settings)

    def open(self):
        return self.sink.open("t")

    @contextmanager
    def staged(self, rows, mode="replace", schema=PAIRS, key=None, write_id=None, table=None):
        """Yields the function that commits. In a merge, a row's last value says whether it is deleted."""
        key = key if key is not None else [] if mode == "append" else ["id"]
        if not isinstance(rows, pa.RecordBatch):
            rows = batch(rows, schema.append(pa.field(DELETED, pa.bool_())) if mode == "merge" else schema)
        with (table or self.open()).write(Shape(schema, key), mode, write_id) as write:
            pieces = write.target.write([rows])
            yield lambda checkpoint="": write.commit(pieces, checkpoint)

    def load(self, rows, mode="replace", checkpoint="", **how):
        with self.staged(rows, mode, **how) as commit:
            return commit(checkpoint)

    def read(self, schema=PAIRS, **filters):
        """Through the sink."""
        table = pa.Table.from_batches(list(self.open().rows(schema, **filters)), schema)
        return ordered(row.values() for row in table.to_pylist())

    def rows(self, columns="id, v"):
        """Not through the sink."""
        if self.kind in ("postgres", "mysql"):
            return ordered(self.sql(f"SELECT {columns} FROM t"))
        if self.kind == "iceberg":
            found = lake_table("t").scan().to_arrow().to_pylist()
        else:
            files = (io.BytesIO(self.get(each["key"])) for each in self.live_objects())
            found = [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]
        return ordered([row.get(name) for name in columns.split(", ")] for row in found)

    def sql(self, statements):
        use = f"SET search_path = {self.schema}" if self.kind == "postgres" else f"USE {self.schema}"
        return self.server.execute(f"{use}; {statements}")

    def make(self, statements):
        self.server.execute(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")
        self.sql(statements)

    def tables(self):
        query = f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{self.schema}'"
        return sorted(name for (name,) in self.server.execute(query))

    def types(self):
        spelled = "format_type(atttypid, atttypmod)"
        return [
            kind
            for (kind,) in self.sql(
                f"SELECT {spelled} FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 "
                "AND NOT attisdropped ORDER BY attnum"
                if self.kind == "postgres"
                else "SELECT column_type FROM information_schema.columns "
                f"WHERE table_schema = '{self.schema}' AND table_name = 't' ORDER BY ordinal_position"
            )
        ]

    def primary_key(self):
        return [
            name
            for (name,) in self.server.execute(
                "SELECT column_name FROM information_schema.key_column_usage "
                f"WHERE table_schema = '{self.schema}' AND table_name = 't' "
                "AND constraint_name IN ('PRIMARY', 't_pkey') ORDER BY ordinal_position"
            )
        ]

    @property
    def bucket(self):
        return {"Bucket": self.connection.config["bucket"]}

    def get(self, key):
        return self.server.get_object(**self.bucket, Key=f"{self.schema}/t/{key}")["Body"].read()

    def manifest(self):
        return json.loads(self.get("_nova/manifest.json"))

    def live_objects(self):
        manifest = self.manifest()
        return [each for page in manifest["pages"] for each in json.loads(self.get(page["key"]))] + manifest[
            "objects"
        ]

    def listed(self):
        """The data that someone sees who lists the table's folder."""
        found = self.server.list_objects_v2(**self.bucket, Prefix=f"{self.schema}/t/").get("Contents", [])
        return sorted(each["Key"].split("/", 2)[2] for each in found if "/_nova/" not in each["Key"])

    def uploads(self):
        return self.server.list_multipart_uploads(**self.bucket, Prefix=f"{self.schema}/").get("Uploads", [])


def s3_client(endpoint):
    return boto3.client("s3", endpoint_url=endpoint)


def on(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)
