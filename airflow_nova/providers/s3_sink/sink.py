"""The tables under one prefix of a bucket."""

from __future__ import annotations

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import pyarrow as pa
from botocore.exceptions import ClientError

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.configs import S3SinkConfig
from airflow_nova.providers.ranges import in_range
from airflow_nova.providers.s3 import Bucket, code_of
from airflow_nova.providers.s3_sink import bounds
from airflow_nova.providers.s3_sink.formats import Format, read_object
from airflow_nova.providers.s3_sink.manifest import OWN_FOLDER, DataObject, Folder, Page
from airflow_nova.providers.s3_sink.uploads import Uploader
from airflow_nova.providers.s3_sink.write import S3Write, schema_after, tidying
from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.sink_values.casts import Blame, conformed
from airflow_nova.providers.sink_values.kinds import widened
from airflow_nova.providers.sink_values.schemas import unpacked
from airflow_nova.providers.source import Range
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.settings import Settings

_DATE = "{{.Date}}"


@contextmanager
def open_sink(
    connection: Connection, options: SinkOptions, config: S3SinkConfig, settings: Settings
) -> Iterator[S3Sink]:
    yield S3Sink(connection, options.schema_name, config, settings.scratch_dir)


def _checked_path(setting: str, path: str) -> str:
    inner = path.strip("/")
    if "{{" in inner.replace(_DATE, ""):
        raise ConfigError(f"`{setting}` is {path!r}, but the only placeholder is {_DATE}")
    if inner and {"", ".", "..", OWN_FOLDER} & set(inner.split("/")):
        raise ConfigError(f"`{setting}` is {path!r}; name no folder in it '', '.', '..' or {OWN_FOLDER!r}")
    return inner


class S3Sink:
    def __init__(self, connection: Connection, prefix: str, config: S3SinkConfig, scratch: Path) -> None:
        self._connection = connection.name
        self._bucket = Bucket(connection)
        self._schema = prefix
        self._prefix = _checked_path("schema", prefix)
        self.format = Format.of(config)
        self.partition = _checked_path("partition", config.partition)
        self.scratch = scratch
        self.identity = f"{self._bucket.identity}/{self._prefix}"

    def name_of(self, table: str) -> str:
        return f"{self._connection}:{self._schema}.{table}"

    def open(self, table: str) -> S3Table:
        return S3Table(
            self, Folder(self._bucket, f"{self._prefix}/{table}/".lstrip("/"), self.name_of(table))
        )


class S3Table:
    is_rolled_back = False
    """A manifest that is restored brings its own checkpoint along."""

    def __init__(self, sink: S3Sink, folder: Folder) -> None:
        self._sink, self._folder = sink, folder
        self._manifest, _ = folder.read()
        self.schema = unpacked(self._manifest.arrow_schema) if self._manifest.arrow_schema else None
        self.checkpoint = self._manifest.receipt.checkpoint

    def has_landed(self, write_id: str) -> bool:
        return self._manifest.receipt.has_landed(write_id)

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        if self.schema is None:
            return
        blame, held = Blame(self._folder.label), {field.name: field for field in self.schema}
        filters = [*([within.column] if within else ()), *(keys.schema.names if keys is not None else ())]
        names = dict.fromkeys([*(name for name in schema.names if name in held), *filters] or list(held)[:1])
        needed = pa.schema(held.get(name, pa.field(name, pa.null())) for name in names)
        stored = pa.schema([field for field in needed if field.name in held] or list(held.values())[:1])

        if keys is not None:
            if not held.keys() >= set(keys.schema.names):
                return
            kinds = {f.name: widened(blame.table, f.name, held[f.name].type, f.type) for f in keys.schema}
            keys = keys.cast(pa.schema(kinds))

        def is_wanted(each: Page | DataObject) -> bool:
            if within is None or (within.column in held and not bounds.is_bounded(held[within.column].type)):
                return True
            return bounds.may_hold(each.bounds, each.rows, within)

        for each in self._folder.objects(self._manifest, is_wanted):
            with self._downloaded(each) as file:
                for found in read_object(file, each.key, stored):
                    batch = conformed(found, needed, blame)
                    if within and within.column in held:
                        batch = batch.filter(in_range(batch[within.column], within))
                    yield conformed(batch if keys is None else _among(batch, keys, blame), schema, blame)

    @contextmanager
    def _downloaded(self, each: DataObject) -> Iterator[IO[bytes]]:
        folder, checksum = self._folder, hashlib.sha256()
        self._sink.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=self._sink.scratch) as file:
            with folder.bucket.translated(folder.label):
                try:
                    body = folder.bucket.client.get_object(**folder.place(each.key))["Body"]
                except ClientError as error:
                    if code_of(error) == "NoSuchKey":
                        raise folder.missing(each.key, self._manifest) from None
                    raise
                for chunk in body.iter_chunks(2**20):
                    checksum.update(chunk)
                    file.write(chunk)
            if checksum.hexdigest() != each.sha256:
                raise folder.damaged(each.key, "with another checksum")
            file.seek(0)
            yield file

    @contextmanager
    def write(self, shape: Shape, mode: Mode, write_id: str | None = None) -> Iterator[S3Write]:
        folder, sink, now = self._folder, self._sink, datetime.now(UTC)
        if mode == "merge":
            raise ConfigError(f"{folder.label}: objects cannot be changed; use `write: replace` or `append`")
        is_replace = mode == "replace"
        schema = schema_after(folder.label, self._manifest, shape.schema, is_replace=is_replace)
        partition = sink.partition.replace(_DATE, f"{now:%Y-%m-%d}")
        uploader = Uploader(folder, sink.format, schema, partition, now, secrets.token_hex(8))
        try:
            yield S3Write(uploader, self.checkpoint, is_replace, write_id)
        finally:
            with tidying(folder.label):
                uploader.abort_leftovers()


def _among(batch: pa.RecordBatch, keys: pa.Table, blame: Blame) -> pa.RecordBatch:
    """Only the keys are joined, as Arrow's join takes no nested column."""
    own = pa.table(conformed(batch, keys.schema, blame)).append_column("_nova_row", pa.arange(0, len(batch)))
    return batch.take(own.join(keys, keys.schema.names, join_type="left semi")["_nova_row"].combine_chunks())
