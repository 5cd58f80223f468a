"""The processing rules: a source's columns become elements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.governance.rules.chain import Chain
from airflow_nova.governance.rules.conversion import Notations, require_text
from airflow_nova.governance.rules.verdicts import Verdicts
from airflow_nova.runtime.ingest.pool import available_cpus
from airflow_nova.runtime.recipe.flow import BATCH_ROWS, Column, Flow, Origin
from airflow_nova.runtime.recipe.sources import about, find_name
from airflow_nova.runtime.recipe.step_context import StepContext

_THREADS = min(available_cpus(), 8)


class _Field(NamedTuple):
    place: int
    """Of its column in the source. Of two elements that reject a row, the earlier gives the reason."""
    element: str
    chain: Chain


def process(step: StepContext, source: str) -> Flow:
    rows, recipe = step.source(source), step.recipe
    names = rows.schema.names
    places = {name: place for place, name in enumerate(names)}
    columns: dict[str, Column] = {}
    fields = []
    for wanted, mapping in recipe.mappings_of(source).items():
        element, chain = mapping.element, step.rulebook.chain(mapping.element)
        with about(f"the mapping of {wanted!r} in {source}"):
            place = places[wanted if wanted in places else find_name(wanted, names, "column")]
            require_text(rows.schema.field(place).type)
        origin = Origin(source, names[place], element, is_copy=True)
        columns[element] = Column(chain.type, frozenset([origin]))
        fields.append(_Field(place, element, chain))
        if any(rule.python for _, rule in recipe.rules_of(element)):
            step.invalid_set(source).may_quote(origin)
    fields.sort(key=lambda field: (field.place, field.element))

    def batches() -> Iterator[pa.RecordBatch]:
        schema, read = flow.schema, 0
        with ThreadPoolExecutor(_THREADS) as threads:
            for work in _one_ahead(_Work(fields, batch, rows.notations, threads) for batch in rows.batches()):
                batch, (values, verdicts) = work.batch, work.result()
                numbers, read = pa.arange(read + 1, read + len(batch) + 1), read + len(batch)
                arrays = [*(values[element] for element in flow.columns), numbers, batch.to_struct_array()]
                yield step.without_rejected(pa.record_batch(arrays, schema=schema), verdicts, flow.sources)

    flow = Flow(
        {name: columns[name] for name in recipe.elements if name in columns}, {source: rows.schema}, batches
    )
    return flow


class _Work:
    """One batch in the threads. A wide table has short batches, so columns that share a chain go as one."""

    def __init__(
        self, fields: list[_Field], batch: pa.RecordBatch, notations: Notations, threads: ThreadPoolExecutor
    ) -> None:
        self.batch, self._fields, columns = batch, fields, batch.columns
        alike: dict[tuple[Chain, pa.DataType], list[_Field]] = defaultdict(list)
        for field in fields:
            alike[field.chain, columns[field.place].type].append(field)
        size = max(1, BATCH_ROWS // len(batch))
        self._groups = [same[at : at + size] for same in alike.values() for at in range(0, len(same), size)]

        def run(group: list[_Field]) -> tuple[pa.Array, Verdicts]:
            arrays = [columns[field.place] for field in group]
            return group[0].chain.run(pa.concat_arrays(arrays) if len(arrays) > 1 else arrays[0], notations)

        self._outcomes = threads.map(run, self._groups)

    def result(self) -> tuple[dict[str, pa.Array], Verdicts]:
        rows, values, found = len(self.batch), {}, {}
        for group, (results, judged) in zip(self._groups, self._outcomes, strict=True):
            for index, field in enumerate(group):
                own = slice(index * rows, (index + 1) * rows)
                values[field.element], found[field.element] = (
                    results[own],
                    (judged.codes[own], judged.reasons),
                )
        verdicts = Verdicts(rows)
        for field in self._fields:
            codes, reasons = found[field.element]
            verdicts.adopt(codes, [reason._replace(element=field.element) for reason in reasons])
        return values, verdicts


def _one_ahead(works: Iterator[_Work]) -> Iterator[_Work]:
    """So that the threads have a batch to work on while later nodes take the one before."""
    current = next(works, None)
    while current:
        following = next(works, None)
        yield current
        current = following
