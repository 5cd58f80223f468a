"""One table's reading and writing, as every process does it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from airflow_nova.errors import NovaError

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.source import Part


class Target(Protocol):
    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Any]:
        """Writes files that no reader sees before they are committed."""


@dataclass(frozen=True)
class Job:
    parts: Sequence[Part]
    column_names: Sequence[str]
    target: Target

    def run(self, claim: Callable[[], int | None], count: Callable[[int], None]) -> list[Any]:
        """Writes the parts that `claim` hands out as one stream, so small parts do not make small files."""

        def read() -> Iterator[pa.RecordBatch]:
            while (index := claim()) is not None:
                yield from self.parts[index]()

        def renamed() -> Generator[pa.RecordBatch]:
            for batch in read():
                count(batch.num_rows)
                yield batch.rename_columns(self.column_names)

        with closing(renamed()) as batches:
            return self.target.write(batches)


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, NovaError) else f"{type(error).__name__}: {error}"
