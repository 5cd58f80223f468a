"""One table's reading and writing, as every process does it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from airflow_nova.errors import DataError, NovaError
from airflow_nova.providers.storage_faults import explained

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.sink import Target
    from airflow_nova.providers.source import Part


@dataclass(frozen=True)
class Job:
    parts: Sequence[Part]
    column_names: Sequence[str]
    target: Target
    table: str
    key: Sequence[str]
    constants: Mapping[str, pa.Scalar]

    def run(self, claim: Callable[[], int | None], count: Callable[[int], None]) -> list[Any]:
        """Writes the parts that `claim` hands out as one stream, so small parts do not make small files."""
        import pyarrow as pa

        def read() -> Iterator[pa.RecordBatch]:
            while (index := claim()) is not None:
                yield from self.parts[index]()

        def renamed() -> Generator[pa.RecordBatch]:
            for batch in read():
                count(batch.num_rows)
                batch = checked_key(batch.rename_columns(self.column_names), self.key, self.table)
                for name, value in self.constants.items():
                    batch = batch.append_column(name, pa.repeat(value, batch.num_rows))
                yield batch

        with closing(renamed()) as batches:
            return self.target.write(batches)


def checked_key(batch: pa.RecordBatch, key: Sequence[str], table: str) -> pa.RecordBatch:
    for column in key:
        if batch[column].null_count:
            raise DataError(
                f"{table}, column {column}: it is part of the key, and a row has NULL in it; "
                "fix the row, leave it out with `where`, or give another `key`"
            )
    return batch


def describe(error: Exception) -> str:
    error = explained(error)
    return str(error) if isinstance(error, NovaError) else f"{type(error).__name__}: {error}"
