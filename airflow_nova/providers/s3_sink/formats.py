"""Rows as Parquet or JSON, and back."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.configs import S3SinkConfig
from airflow_nova.providers.sink_values import text
from airflow_nova.providers.sink_values.casts import Blame
from airflow_nova.providers.sink_values.json_text import from_json, to_json

_ENDINGS = {"gzip": "gz", "zstd": "zst"}
_GROUP_BYTES = 32 * 2**20
_READ_BYTES = 2 * 2**20
_READ_ROWS = 2**16
Add = Callable[[pa.RecordBatch], None]


@dataclass(frozen=True)
class Format:
    name: str
    compression: str

    @classmethod
    def of(cls, config: S3SinkConfig) -> Format:
        is_parquet = config.file_format == "parquet"
        if config.compression == "snappy" and not is_parquet:
            raise ConfigError(f"`compression: snappy` is for Parquet; give {config.file_format} gzip or zstd")
        return cls(config.file_format, config.compression or ("zstd" if is_parquet else "none"))

    @property
    def extension(self) -> str:
        is_wrapped = self.name != "parquet" and self.compression != "none"
        return f"{self.name}.{_ENDINGS[self.compression]}" if is_wrapped else self.name

    @contextmanager
    def writer(self, file: io.RawIOBase, schema: pa.Schema, blame: Blame) -> Iterator[Add]:
        stream = pa.PythonFile(file, "w")
        if self.name == "parquet":
            yield from _write_parquet(stream, schema, self.compression)
            return
        if self.compression != "none":
            stream = pa.CompressedOutputStream(stream, self.compression)
        with closing(stream):
            yield from _write_json(stream, blame, is_array=self.name == "json")


def _write_parquet(stream: pa.NativeFile, schema: pa.Schema, compression: str) -> Iterator[Add]:
    group: list[pa.RecordBatch] = []
    size = 0

    def add(batch: pa.RecordBatch) -> None:
        nonlocal size
        group.append(batch)
        size += batch.nbytes
        if size >= _GROUP_BYTES:
            writer.write_table(pa.Table.from_batches(group))
            group.clear()
            size = 0

    with pq.ParquetWriter(stream, schema, compression=compression) as writer:
        yield add
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _write_json(stream: pa.NativeFile, blame: Blame, *, is_array: bool) -> Iterator[Add]:
    """One row on each line, also in an array."""
    between = ",\n" if is_array else "\n"
    before = "[\n" if is_array else ""

    def add(batch: pa.RecordBatch) -> None:
        nonlocal before
        members = [
            text.joined(
                f"{json.dumps(name, ensure_ascii=False)}:",
                blame.convert(batch, name, to_json).fill_null("null"),
            )
            for name in batch.schema.names
        ]
        lines = text.content_of(text.joined("{", text.joined(*members, separator=","), "}" + between))
        stream.write(before.encode() + lines[: -len(between)])
        before = between

    yield add
    stream.write(b"\n]\n" if is_array else b"\n")


def read_object(file: IO[bytes], key: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Those of the table's columns that the object has. Parquet keeps the types it was written with."""
    ending = key.rpartition(".")[2]
    if ending == "parquet":
        parquet = pq.ParquetFile(file)
        yield from parquet.iter_batches(
            _READ_ROWS, columns=[name for name in schema.names if name in parquet.schema_arrow.names]
        )
        return
    compression = next((name for name, each in _ENDINGS.items() if each == ending), None)
    stream = io.BufferedReader(pa.input_stream(file, compression))
    while lines := stream.readlines(_READ_BYTES):
        if rows := [line.rstrip(b",\n") for line in lines if line.startswith(b"{")]:
            yield pa.RecordBatch.from_struct_array(from_json(b"[%b]" % b",".join(rows), pa.struct(schema)))
