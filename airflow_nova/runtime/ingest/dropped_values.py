"""The last values that a log has for columns which the source has dropped since."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.change_log import OP
from airflow_nova.providers.iceberg.conform import conform
from airflow_nova.runtime.ingest.choices import last_of_each_key
from airflow_nova.runtime.ingest.scratch import Scratch, Spool


class DroppedValues:
    def __init__(
        self, table: str, key: Sequence[pa.Field], columns: Sequence[pa.Field], scratch: Scratch
    ) -> None:
        self._table, self._key = table, [field.name for field in key]
        self._spools = {column.name: scratch.spool(pa.schema([*key, column])) for column in columns}

    def add(self, changes: Mapping[str, pa.Array], left_out: Mapping[str, pa.Array]) -> None:
        for name in self._spools.keys() & changes.keys():
            has_value = pc.not_equal(changes[OP], "delete")
            if name in left_out:
                has_value = pc.and_not(has_value, left_out[name])
            rows = pa.record_batch({column: changes[column] for column in (*self._key, name)})
            self._spools[name].add(conform(rows.filter(has_value), self._spools[name].schema, self._table))

    def latest(self, scratch: Scratch) -> Iterator[tuple[str, Spool]]:
        """Each column that has any, with a row for each key."""
        for name, spool in self._spools.items():
            if spool.rows:
                yield name, scratch.spool(spool.schema, spool.batches(last_of_each_key(spool, self._key)))
