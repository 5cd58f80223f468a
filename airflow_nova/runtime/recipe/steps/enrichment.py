"""Columns that are looked up in another source, and then columns that SQL derives."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.governance.rules.conversion import as_text, convert, stripped
from airflow_nova.governance.rules.masks import blanked, is_null, is_true
from airflow_nova.governance.rules.verdicts import Reason, Verdicts
from airflow_nova.resources.recipe.library import EnrichmentParams, Lookup
from airflow_nova.runtime.recipe.flow import Column, Flow, Origin, with_columns
from airflow_nova.runtime.recipe.sources import about, find_name
from airflow_nova.runtime.recipe.step_context import StepContext
from airflow_nova.runtime.recipe.steps.expressions import derive_columns

if TYPE_CHECKING:
    import polars as pl


def enrich(step: StepContext, params: EnrichmentParams, flow: Flow) -> Flow:
    indexes: dict[str, _Index] = {}
    added: dict[str, Column] = {}
    for name, lookup in sorted(params.lookups.items()):
        with about(f"the lookup {name}"):
            indexes[name] = _Index(step, lookup, flow)
            if twice := sorted(added.keys() & lookup.take.keys()):
                raise ConfigError(f"another lookup fills {twice[0]} too; rename one")
        added |= indexes[name].columns

    def look_up(batch: pa.RecordBatch) -> pa.RecordBatch:
        verdicts, found = Verdicts(len(batch)), dict[str, pa.Array]()
        for name, index in indexes.items():
            places = index.find(batch)
            found |= index.values_at(places)
            if index.lookup.required:
                verdicts.reject(is_null(places), Reason(name, f"has no match in {index.lookup.source}"))
        return step.without_rejected(with_columns(batch, found), verdicts, flow.sources)

    return derive_columns(step, flow.mapped(look_up, added), params.columns)


class _Index:
    """A source's rows in the order of their keys, so that a batch costs the same however many came before."""

    def __init__(self, step: StepContext, lookup: Lookup, flow: Flow) -> None:
        flow.require(lookup.match)
        self.lookup, self._rows = lookup, step.source(lookup.source)
        schema = self._rows.schema
        self._match = {own: find_name(other, schema.names, "column") for own, other in lookup.match.items()}
        self._take = {new: find_name(other, schema.names, "column") for new, other in lookup.take.items()}
        self._types = {own: flow.columns[own].type for own in lookup.match}
        elements = {
            column: each.element for column, each in step.recipe.mappings.get(lookup.source, {}).items()
        }
        keys = flow.derived(pa.null(), lookup.match).origins
        self.columns = {
            new: Column(
                stripped(pa.nulls(0, schema.field(other).type)).type,
                keys | {Origin(lookup.source, c, elements.get(c)) for c in (other, *self._match.values())},
            )
            for new, other in self._take.items()
        }

    def find(self, batch: pa.RecordBatch) -> pa.Array:
        """Each row's place among the source's, or NULL."""
        import polars as pl

        keys, table = self._sorted
        if keys.is_empty():
            return pa.nulls(len(batch), pa.int64())
        wanted = _key([batch[own] for own in self._match])
        places = keys.search_sorted(pl.Series(wanted)).clip(upper_bound=len(keys) - 1).to_arrow()
        return blanked(places, ~is_true(pc.equal(table["_key"].take(places), wanted)))

    def values_at(self, places: pa.Array) -> dict[str, pa.Array]:
        return {new: self._sorted[1][new].take(places) for new in self._take}

    @cached_property
    def _sorted(self) -> tuple[pl.Series, pa.RecordBatch]:
        import polars as pl

        parts = [self._keyed(batch) for batch in self._rows.batches()]
        whole = pa.concat_batches(parts or [self._keyed(pa.RecordBatch.from_pylist([], self._rows.schema))])
        whole = whole.filter(whole["_key"].is_valid()).sort_by("_key")
        keys = whole["_key"]
        if repeated := pc.equal(keys[1:], keys[:-1]).true_count:
            raise DataError(
                f"source {self.lookup.source}: {repeated:,} rows repeat another's "
                f"{', '.join(self._match.values())}; a lookup needs one row for each, so remove the others"
            )
        return pl.Series(keys), whole

    def _keyed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        keys = [
            convert(stripped(batch[other]), self._types[own], self._rows.notations).values
            for own, other in self._match.items()
        ]
        return pa.record_batch({"_key": _key(keys), **{n: stripped(batch[o]) for n, o in self._take.items()}})


def _key(columns: Sequence[pa.Array]) -> pa.Array:
    """One text that is equal where all the columns are, and NULL where one is."""
    texts = list(map(as_text, columns))
    lengths = [pc.binary_length(text).cast(pa.string()) for text in texts[1:]]
    return pc.binary_join_element_wise(*lengths, *texts, ":")
