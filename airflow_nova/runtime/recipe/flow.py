"""Rows on their way from one node to the next. A flow knows its columns before any row is read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.resources.problems import closest

ROW = "_nova_row"
BATCH_ROWS = 2**18
_BATCH_BYTES = 2**26
Batches = Callable[[], Iterator[pa.RecordBatch]]


def original_of(source: str) -> str:
    """The hidden column that holds a row as its source gave it. It is NULL in other sources' rows."""
    return f"_nova_from_{source}"


class Origin(NamedTuple):
    """A column that another is computed from."""

    source: str
    column: str
    element: str | None = None
    is_copy: bool = False
    """The other holds this one's own value, raw or cleaned."""


class Column(NamedTuple):
    type: pa.DataType
    origins: frozenset[Origin]


@dataclass(frozen=True)
class Flow:
    columns: Mapping[str, Column]
    sources: Mapping[str, pa.Schema]
    """Those whose rows it carries."""
    batches: Batches
    """Each has the columns, in order, and then the hidden ones."""

    @property
    def schema(self) -> pa.Schema:
        originals = [(original_of(name), pa.struct(schema)) for name, schema in self.sources.items()]
        shown = [(name, column.type) for name, column in self.columns.items()]
        return pa.schema([*shown, (ROW, pa.int64()), *originals])

    def require(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise ConfigError(f"its input has no column {name}; {closest(name, self.columns)}")

    def derived(self, kind: pa.DataType, inputs: Iterable[str]) -> Column:
        """A column that is computed from these."""
        origins = (origin for name in inputs for origin in self.columns[name].origins)
        return Column(kind, frozenset(origin._replace(is_copy=False) for origin in origins))

    def mapped(
        self, change: Callable[[pa.RecordBatch], pa.RecordBatch], added: Mapping[str, Column] | None = None
    ) -> Flow:
        """`change` may leave out rows that it has rejected, and must add or replace the `added` columns."""

        def batches() -> Iterator[pa.RecordBatch]:
            names = flow.schema.names
            return (change(batch).select(names) for batch in self.batches())

        # A policy may name a new column too, as if each source had it.
        named = {
            name: column._replace(origins=column.origins | {Origin(s, name, name) for s in self.sources})
            for name, column in (added or {}).items()
        }
        flow = Flow({**self.columns, **named}, self.sources, batches)
        return flow


def with_columns(batch: pa.RecordBatch, added: Mapping[str, pa.Array]) -> pa.RecordBatch:
    return pa.record_batch({**dict(zip(batch.schema.names, batch.columns, strict=True)), **added})


def union(flows: Sequence[Flow]) -> Flow:
    """All their rows, one flow after another. A column that a flow lacks is NULL in its rows."""
    if len(flows) == 1:
        return flows[0]
    columns: dict[str, Column] = {}
    for flow in flows:
        for name, column in flow.columns.items():
            known = columns.get(name, column)
            if known.type != column.type:
                raise ConfigError(f"its inputs give {name} as {known.type} and as {column.type}; CAST one")
            columns[name] = Column(column.type, known.origins | column.origins)

    def batches() -> Iterator[pa.RecordBatch]:
        schema = united.schema
        for flow in flows:
            present = set(flow.schema.names)
            for batch in flow.batches():
                arrays = [
                    batch[f.name] if f.name in present else pa.nulls(len(batch), f.type) for f in schema
                ]
                yield pa.record_batch(arrays, schema=schema)

    united = Flow(columns, {name: s for flow in flows for name, s in flow.sources.items()}, batches)
    return united


def evened(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches large enough that the cost of each is small, and small enough to bound memory."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        for start in range(0, len(batch), BATCH_ROWS):
            held.append(batch[start : start + BATCH_ROWS])
            rows, size = rows + len(held[-1]), size + held[-1].nbytes
            if rows > BATCH_ROWS / 2 or size > _BATCH_BYTES:
                yield held[0] if len(held) == 1 else pa.concat_batches(held)
                held, rows, size = [], 0, 0
    if held:
        yield pa.concat_batches(held)
