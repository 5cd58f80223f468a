"""Elements that a model finds in items, such as messages, pivoted into a row for each item."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.governance.rules.masks import is_null
from airflow_nova.governance.rules.verdicts import Reason, Verdicts
from airflow_nova.providers.connectors.messages import MessagesConfig
from airflow_nova.providers.connectors.registry import connector_for
from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.recipe import Element, Fact
from airflow_nova.resources.recipe.derived import EXTRACTION_PROBLEM, extracted_column
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.enrichment.asking import Asker
from airflow_nova.runtime.enrichment.ledger import Ledger
from airflow_nova.runtime.ingest.load import load_source
from airflow_nova.runtime.recipe.flow import Flow, original_of
from airflow_nova.runtime.recipe.keeping import Held, Keeper, widened
from airflow_nova.runtime.recipe.sources import SourceRows, Sources
from airflow_nova.runtime.recipe.step_context import StepContext
from airflow_nova.runtime.recipe.writing import landed


class Extracted:
    """A Derivation. An item that provides no element, or that still waits for the model, gives no row."""

    def __init__(self, keeper: Keeper, base: SourceRows, sources: Sources) -> None:
        config = keeper.source.extraction
        assert config
        self._keeper, self._base, self._sources, self._cap = keeper, base, sources, config.max_per_run
        task, settings = keeper.writer.task, keeper.writer.context.settings
        questions = {
            name: _question(name, task.recipe.elements[name]) for name in task.recipe.extracted(keeper.name)
        }
        self._asker = Asker.of(settings, task.origin_of(keeper.name), questions, config, base.schema)
        values = [*map(extracted_column, questions)]
        kinds = [*[pa.string()] * len(values), *[pa.float64()] * len(values), pa.string()]
        added = list(zip(task.recipe.derived_columns(keeper.name), kinds, strict=True))
        schema, inputs = widened(base, added), self._asker.inputs
        keeper.require_seen(schema.names)
        self._ledger = Ledger(keeper, "extractions", self._asker, [name for name, _ in added])
        # A text holds whatever was extracted from it, so a mask on an element hides the text too.
        texts = [name for name in inputs if pa.types.is_string(schema.field(name).type)]
        follows: dict[str, Sequence[str]] = {name: inputs for name, _ in added} | dict.fromkeys(texts, values)
        follows[EXTRACTION_PROBLEM] = [*values, *inputs]
        self.rows = base._replace(schema=schema, batches=self._pivoted, estimated_rows=None, follows=follows)

    def refresh(self) -> list[TableResult]:
        keeper, base, results = self._keeper, self._base, []
        if self._is_of_messages:
            table = keeper.writer.task.kept_table(keeper.name, "items")
            results.append(self._load_new_items())
            base = base._replace(batches=lambda: keeper.open(table).rows(self._base.schema))
        self._items = keeper.spooled(base)
        return [*results, self._ledger.bring_up_to_date(self._items, self._cap)]

    @property
    def _is_of_messages(self) -> bool:
        origin = self._keeper.source.origin
        if not (origin and origin.connection) or origin.files:
            return False
        connection = self._sources.reach.connections[origin.connection]
        return issubclass(connector_for(connection, "source").config, MessagesConfig)

    def _load_new_items(self) -> TableResult:
        keeper, source, schema = self._keeper, self._keeper.source, self._base.schema
        name = keeper.writer.task.kept_table(keeper.name, "items")
        table = keeper.table(name, "upsert", schema, {c: Held([c], is_copy=True) for c in schema.names})
        options = source.table_options.model_copy(update={"name": name.table, "read": "incremental"})
        keeper.open(name)

        def load(context: TaskContext) -> TableResult:
            assert source.origin
            with self._sources.provider(keeper.name) as provider:
                tables = {self._sources.table_of(keeper.name, provider): options}
                spec = Ingest(source=source.origin, sink=table.to, tables=tables)
                return landed(load_source(spec, provider, context)[0])

        return landed(keeper.writer.governed(table, load))

    def _pivoted(self) -> Iterator[pa.RecordBatch]:
        latest, names = self._ledger.answers.latest, list(self._asker.questions)
        for batch in self._items.batches():
            found = [
                [latest.get((record.key, name)) for name in names] for record in self._asker.records(batch)
            ]
            by_element = list(zip(*found, strict=True))
            values = [[each and each.value for each in answers] for answers in by_element]
            confidences = [[each and each.confidence for each in answers] for answers in by_element]
            problems = [next((each.problem for each in row if each and each.problem), None) for row in found]
            gives = [any(each and (each.value or each.problem) for each in row) for row in found]
            if any(gives):
                columns = [*batch.columns, *values, *confidences, problems]
                yield pa.record_batch(columns, schema=self.rows.schema).filter(pa.array(gives))


def reject_unanswered(step: StepContext, params: Model, flow: Flow) -> Flow:
    """So that an item which the model failed on is accounted for."""

    def without(batch: pa.RecordBatch) -> pa.RecordBatch:
        verdicts = Verdicts(len(batch))
        for source in flow.sources:
            failed = ~is_null(pc.struct_field(batch[original_of(source)], [EXTRACTION_PROBLEM]))
            verdicts.reject(failed, Reason("extraction", "the model gave no usable answer"))
        return step.without_rejected(batch, verdicts, flow.sources)

    return flow.mapped(without)


def _question(name: str, element: Element) -> Fact:
    """Any text will do as the answer: the element's rules and type judge it, with a reason."""
    kind = "" if element.type == "varchar" else f" It is a {element.type}."
    return Fact.model_construct(prompt=f"Which {name} does it give? {element.definition}".strip() + kind)
