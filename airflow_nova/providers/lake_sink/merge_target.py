"""Stages a merge's rows. Worker processes import this: keep it light."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyiceberg.manifest import DataFile

from airflow_nova.providers.iceberg.data_files import BUFFER_BYTES, WriteTarget
from airflow_nova.providers.sink import DELETED


class DeletedKeys(NamedTuple):
    file: DataFile
    """Has the key's columns alone, and is never committed."""


@dataclass(frozen=True)
class MergeTarget:
    rows: WriteTarget
    deleted: WriteTarget
    key: Sequence[str]

    @classmethod
    def beside(cls, rows: WriteTarget, key: Sequence[str]) -> MergeTarget:
        schema = pa.schema(field for field in rows.schema if field.name.lower() in key)
        return cls(rows, replace(rows, schema=schema, partitioning=(), prefix=uuid.uuid4().hex), key)

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[DataFile | DeletedKeys]:
        key_files: list[DataFile] = []
        held: list[pa.RecordBatch] = []

        def surviving() -> Iterator[pa.RecordBatch]:
            held_bytes = 0
            for batch in batches:
                if DELETED not in batch.schema.names:
                    yield batch
                    continue
                held.append(batch.select(self.key).filter(batch[DELETED]))
                held_bytes += held[-1].nbytes
                if held_bytes >= BUFFER_BYTES:
                    key_files.extend(self.deleted.write(held))
                    held.clear()
                    held_bytes = 0
                yield batch.drop_columns(DELETED).filter(pc.invert(batch[DELETED]))

        files = self.rows.write(surviving())
        return [*files, *map(DeletedKeys, key_files + self.deleted.write(held))]

    def share(self, name: str) -> MergeTarget:
        return replace(self, rows=self.rows.share(name), deleted=self.deleted.share(name))

    def discard(self) -> None:
        self.rows.discard()
        self.deleted.discard()
