"""A source's rows with their facts: a value, a confidence and a status for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from airflow_nova.errors import DataError
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.resources.recipe import Enrichment
from airflow_nova.resources.recipe.derived import fact_columns
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.enrichment.answers import Answers
from airflow_nova.runtime.enrichment.asking import Asker, Record
from airflow_nova.runtime.enrichment.ledger import Ledger
from airflow_nova.runtime.recipe.analysis import first_rows
from airflow_nova.runtime.recipe.keeping import Keeper, widened
from airflow_nova.runtime.recipe.sources import SourceRows
from airflow_nova.settings import Settings


class Enriched:
    """A Derivation."""

    def __init__(self, keeper: Keeper, base: SourceRows) -> None:
        config = keeper.source.enrichment
        assert config
        self._keeper, self._base, self._config = keeper, base, config
        writer = keeper.writer
        origin = writer.task.origin_of(keeper.name)
        self._asker = Asker.of(writer.context.settings, origin, config.facts, config, base.schema)
        filled = [column for fact in config.facts for column in fact_columns(fact)[:2]]
        keeper.require_seen([*self._asker.key, *self._asker.inputs, *filled])
        self._ledger = Ledger(keeper, "facts", self._asker, filled)
        follows = dict.fromkeys(filled, self._asker.inputs)
        follows |= {fact_columns(fact)[1]: [fact, *self._asker.inputs] for fact in config.facts}
        self.rows = base._replace(schema=_schema(base, config), batches=self._batches, follows=follows)

    def refresh(self) -> list[TableResult]:
        self._spool = self._keeper.spooled(self._base)
        return [self._ledger.bring_up_to_date(self._spool, self._config.max_per_run)]

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._spool.batches():
            yield _with_facts(batch, self.rows.schema, self._asker, self._ledger.answers)


def with_empty_facts(base: SourceRows, config: Enrichment) -> SourceRows:
    """For samples and analyses, which neither ask the model nor read what it has said."""
    schema = _schema(base, config)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in base.batches():
            empty = [pa.nulls(len(batch), kind) for kind in schema.types[batch.num_columns :]]
            yield pa.record_batch([*batch.columns, *empty], schema=schema)

    return base._replace(schema=schema, batches=batches)


def first_facts(base: SourceRows, config: Enrichment, settings: Settings, rows: int) -> pa.RecordBatch:
    """Asks about the first rows, and keeps nothing."""
    schema, asker = _schema(base, config), Asker.of(settings, "", config.facts, config, base.schema)
    batch, answers = first_rows(base, rows)[0], Answers(settings.model_name)
    for record in asker.records(batch):
        given = asker.ask(record, list(config.facts))
        if given[0].problem:
            raise DataError(given[0].problem)
        answers.add(given)
    return _with_facts(batch, schema, asker, answers)


def _schema(base: SourceRows, config: Enrichment) -> pa.Schema:
    return widened(
        base,
        (
            column
            for name, fact in config.facts.items()
            for column in zip(
                fact_columns(name), (arrow_type(fact.type), pa.float64(), pa.string()), strict=True
            )
        ),
    )


def _with_facts(batch: pa.RecordBatch, schema: pa.Schema, asker: Asker, answers: Answers) -> pa.RecordBatch:
    def cells(record: Record, name: str) -> tuple[Any, float | None, str]:
        answer = answers.confirmed.get((record.key, name)) or answers.by_digest.get(record.digests[name])
        if answer is None or answer.problem:
            return None, None, "failed" if answer else "pending"
        try:
            value = None if answer.value is None else asker.questions[name].read(answer.value)
        except ValueError as error:
            raise DataError(
                f"the fact {name} has changed, and a confirmed value no longer fits: {error}. "
                "Correct that value, or give the new fact another name"
            ) from None
        return value, answer.confidence, "confirmed" if answer.confirmed_by else "unconfirmed"

    records, added = list(asker.records(batch)), []
    for name in asker.questions:
        found = [cells(record, name) for record in records]
        added += [[each[place] for each in found] for place in range(3)]
    return pa.record_batch([*batch.columns, *added], schema=schema)
