"""Sorts a flow's columns and rows into a target's tables, as the elements' bindings say."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import ConfigError
from airflow_nova.governance.rules.conversion import as_text, stripped
from airflow_nova.governance.rules.masks import Mask, blanked, is_true
from airflow_nova.resources.recipe import Recipe
from airflow_nova.resources.recipe.graph import Landing, landings
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.recipe.flow import Column, Flow, Origin, original_of
from airflow_nova.runtime.recipe.sources import about, find_name


class Routing:
    def __init__(self, recipe: Recipe, target: str, flow: Flow, scratch: Scratch) -> None:
        self._flow, self.sources = flow, list(flow.sources)
        self._ways: dict[str, dict[str, list[Landing]]] = defaultdict(lambda: defaultdict(list))
        for landing in landings(recipe, target, flow.columns):
            assert landing.table
            self._ways[landing.table][landing.column].append(landing)
        if not self._ways:
            raise ConfigError(
                "none of the columns that reach it is bound to it; bind one, or give it a `table`"
            )
        self._fields = {
            landing.by: self._find_field(landing.by) for landing in self._landings() if landing.by
        }
        self.columns = {
            table: {name: self._column(table, ways) for name, ways in columns.items()}
            for table, columns in self._ways.items()
        }
        for table, columns in self.columns.items():
            if lacking := [name for name in recipe.targets[target].key if name not in columns]:
                raise ConfigError(f"the table {table} lacks {lacking[0]} of the key; bind an element to it")
        self.tables = {
            table: scratch.spool(pa.schema((name, column.type) for name, column in columns.items()))
            for table, columns in self.columns.items()
        }

    def fill(self) -> int:
        """Runs the flow. Returns how many of its rows are in at least one table."""
        written = 0
        for batch in self._flow.batches():
            rows_of = cache(partial(self._rows_of, batch, cache(partial(self._field, batch))))
            landed = np.zeros(len(batch), bool)
            for table, columns in self._ways.items():
                masks = [
                    _any([rows_of(way.by, way.cases, way.is_otherwise) for way in w])
                    for w in columns.values()
                ]
                if (rows := _any(masks)).any():
                    arrays = [
                        blanked(batch[ways[0].field], rows & ~mask)
                        for ways, mask in zip(columns.values(), masks, strict=True)
                    ]
                    part = pa.record_batch(arrays, schema=self.tables[table].schema)
                    self.tables[table].add(part if rows.all() else part.filter(rows))
                    landed |= rows
            written += int(landed.sum())
        return written

    def _landings(self) -> Iterator[Landing]:
        return (way for columns in self._ways.values() for ways in columns.values() for way in ways)

    def _column(self, table: str, ways: list[Landing]) -> Column:
        first = ways[0]
        if other := next((way.field for way in ways if way.field != first.field), None):
            raise ConfigError(f"{first.field} and {other} both land in {table}.{first.column}; move one")
        column = self._flow.columns[first.field]
        if not first.by or sum(each[0].field == first.field for each in self._ways[table].values()) == 1:
            return column
        # Which of its columns holds the value gives the field away.
        telling = {Origin(source, name) for source, name in self._fields[first.by].items()}
        return column._replace(
            origins=column.origins | (telling or self._flow.derived(column.type, [first.by]).origins)
        )

    def _find_field(self, by: str) -> dict[str, str]:
        """Its column in each source; nothing if the records have it."""
        if by in self._flow.columns:
            return {}
        found = {}
        for source, schema in self._flow.sources.items():
            with about(f"the fan-out by {by!r}, in {source}"):
                found[source] = find_name(by, schema.names, "element or column")
        return found

    def _field(self, batch: pa.RecordBatch, by: str) -> pa.Array:
        own = [
            pc.struct_field(batch[original_of(source)], [name]) for source, name in self._fields[by].items()
        ]
        return pc.coalesce(*(stripped(as_text(values)) for values in own or [batch[by]]))

    @staticmethod
    def _rows_of(
        batch: pa.RecordBatch,
        field: Callable[[str], pa.Array],
        by: str | None,
        cases: tuple[str, ...],
        is_otherwise: bool,
    ) -> Mask:
        if by is None:
            return np.ones(len(batch), bool)
        return is_true(pc.is_in(field(by), pa.array(cases))) != is_otherwise


def _any(masks: list[Mask]) -> Mask:
    return reduce(np.logical_or, masks)
