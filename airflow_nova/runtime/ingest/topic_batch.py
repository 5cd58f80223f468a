"""The messages of one commit, decoded and waiting on disk."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.providers.kafka.decoder import REJECTED, Decoder
from airflow_nova.providers.kafka.messages import VALUE, rising_times
from airflow_nova.providers.sink import DELETED
from airflow_nova.runtime.ingest.choices import last_of_each_key
from airflow_nova.runtime.ingest.scratch import Scratch, Spool

_ORDER = "_nova_order"


class MicroBatch:
    def __init__(self, scratch: Scratch, decoder: Decoder, key: Sequence[str]) -> None:
        self.rejected = scratch.spool(REJECTED)
        self.accepted = 0
        self._scratch, self._decoder, self._key = scratch, decoder, key
        self._spools: list[Spool] = []
        """A new one for each new column."""
        self._keys: Spool | None = None
        self._times: dict[int, int] = {}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(self._decoder.types)

    @property
    def has_columns(self) -> bool:
        """Until the key's are known, there is no row that a tombstone could delete."""
        return bool(self._decoder.types) and {*self._key} <= self._decoder.types.keys()

    def add(self, chunk: pa.RecordBatch) -> None:
        for rows, messages, rejected in self._decoder.decode(chunk):
            self.rejected.add(rejected)
            self.accepted += len(messages)
            if not (len(messages) and self.has_columns):
                continue
            if self._key:
                # A key moves to another partition when partitions are added. Time orders it then.
                keys = rows.select(self._key).append_column(_ORDER, rising_times(messages, self._times))
                self._keys = self._keys or self._scratch.spool(keys.schema)
                self._keys.add(keys)
                rows = rows.append_column(DELETED, messages[VALUE].is_null())
            if not self._spools or self._spools[-1].schema != rows.schema:
                self._spools.append(self._scratch.spool(rows.schema))
            self._spools[-1].add(rows)

    def rows(self, *, with_deletes: bool) -> Iterator[pa.RecordBatch]:
        """In a merge, the last of each key."""
        chosen = last_of_each_key(self._keys, self._key, _ORDER) if self._keys else None
        schema = self.schema.append(pa.field(DELETED, pa.bool_())) if self._key else self.schema
        first = 0
        for spool in self._spools:
            for batch in spool.batches(None if chosen is None else chosen[first : first + spool.rows]):
                batch = _widened(batch, schema)
                if self._key and not with_deletes:
                    batch = batch.filter(pc.invert(batch[DELETED])).drop_columns(DELETED)
                yield batch
            first += spool.rows


def _widened(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    return batch if batch.schema == schema else conform(batch, schema, "messages")
