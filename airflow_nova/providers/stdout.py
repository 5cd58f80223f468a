"""A sink that prints rows as lines of JSON, which Airflow keeps in the task's log. It remembers nothing."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
from pydantic_core import to_json

from airflow_nova.providers.connectors.settings import Config
from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.source import Range
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.settings import Settings


def open_sink(
    connection: Connection, options: SinkOptions, config: Config, settings: Settings
) -> AbstractContextManager[StdoutSink]:
    return nullcontext(StdoutSink(f"{connection.name}:{options.schema_name}", settings.scratch_dir))


@dataclass
class StdoutSink:
    identity: str
    scratch: Path

    def name_of(self, table: str) -> str:
        return f"{self.identity}.{table}"

    def open(self, table: str) -> _Table:
        return _Table(table, self.scratch)


@dataclass
class _Table:
    name: str
    scratch: Path
    schema: pa.Schema | None = None
    checkpoint: str = ""
    is_rolled_back: bool = False

    def has_landed(self, write_id: str) -> bool:
        return False

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        return iter(())

    @contextmanager
    def write(self, shape: Shape, mode: Mode, write_id: str | None = None) -> Iterator[_Spool]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.scratch, prefix="stdout-") as folder:
            yield _Spool(self.name, Path(folder))


@dataclass
class _Spool:
    """Rows wait in files, as other processes may write them and only the task's own output is logged."""

    table: str
    folder: Path

    @property
    def target(self) -> _Spool:
        return self

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Any]:
        piece = self.folder / uuid.uuid4().hex
        with piece.open("wb") as file:
            for row in (row for batch in batches for row in batch.to_pylist()):
                line = {"table": self.table, "row": row}
                file.write(to_json(line, bytes_mode="base64", inf_nan_mode="strings") + b"\n")
        return [piece]

    def commit(self, pieces: Sequence[Any], checkpoint: str) -> int:
        for piece in pieces:
            with piece.open(encoding="utf-8") as lines:
                sys.stdout.writelines(lines)
        sys.stdout.flush()
        return sum(piece.stat().st_size for piece in pieces)
