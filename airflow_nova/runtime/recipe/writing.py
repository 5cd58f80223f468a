"""Hands a run's tables to the load engine, under their policies and with their lineage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

from airflow_nova.errors import NovaError, TaskError
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import Ingest, SinkOptions, SourceOptions, TableOptions, WriteMode
from airflow_nova.resources.lineage import OWN_SOURCE, Dataset, Input, Step, Write
from airflow_nova.resources.names import TableName, snake_case
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.load import load_source
from airflow_nova.runtime.ingest.scratch import Spool
from airflow_nova.runtime.lakehouse.recipe_writes import Feed, governed_write, rewrites
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.recipe.flow import Column, Origin
from airflow_nova.runtime.recipe.sources import SourceRows


@dataclass(frozen=True)
class Table:
    """One that a run writes, and what its columns are made from."""

    to: SinkOptions
    name: str
    write: WriteMode
    columns: Mapping[str, Column]
    sources: Sequence[str]
    """Those whose rows it holds."""

    @property
    def in_lake(self) -> TableName | None:
        return None if self.to.connection else TableName(self.to.catalog, self.to.schema_name, self.name)

    def origins(self) -> dict[str, list[tuple[Origin, str]]]:
        """By source: each of its columns that is used, with the column that is computed from it."""
        found: dict[str, list[tuple[Origin, str]]] = defaultdict(
            list, {source: [] for source in self.sources}
        )
        for name, column in self.columns.items():
            for origin in sorted(column.origins, key=str):
                found[origin.source].append((origin, name))
        return found


@dataclass(frozen=True)
class Output:
    """A table's rows, as a source for the load engine."""

    table: Table
    key: Sequence[str]
    rows: Spool

    def discover(self) -> list[str]:
        return [self.table.name]

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        return nullcontext(TableRead(self.rows.schema, [self.rows.batches], self.rows.rows, self.key))

    def load(self, project: str, context: TaskContext) -> TableResult:
        spec = Ingest(
            source=SourceOptions(files=f"recipe {project}"), sink=self.table.to, write=self.table.write
        )
        (result,) = load_source(spec, self, context)
        # The engine counts none when an earlier attempt of this run has appended them.
        return landed(result).model_copy(update={"source": None, "rows": self.rows.rows})


def landed(result: TableResult) -> TableResult:
    if result.error:
        raise TaskError(result.error)
    return result


@dataclass(frozen=True)
class Writer:
    task: RecipeTask
    context: TaskContext
    policies: Mapping[str, Policy]
    rows_of: Callable[[str], SourceRows]

    def require_whole_sources(self) -> None:
        """Before they are read: by the time of writing, a policy that thinned them could be gone."""
        with governed_write(self.context, self.task.project, {}, lake_sources=self.task.reads):
            pass

    def write(self, output: Output) -> TableResult:
        return self.governed(output.table, partial(output.load, self.task.project))

    def governed(self, output: Table, load: Callable[[TaskContext], TableResult]) -> TableResult:
        """`load` must raise if it fails, so that the table's old rows keep their old protection."""
        table = output.in_lake
        feeds = {table: [self._feed(*pair) for pair in output.origins().items()]} if table else {}
        replaced = feeds.keys() if output.write == "replace" else ()
        try:
            with (
                governed_write(
                    self.context, self.task.project, feeds, replaced, self.policies, self.task.reads
                ),
                self.context.recorder.recording(lambda: self._steps(table, output) if table else []),
            ):
                return load(replace(self.context, recorder=Recorder()))
        except NovaError as error:
            return TableResult(table=output.to.name_of(output.name), error=str(error))

    def elements_of(self, source: str) -> Callable[[str], list[str | None]]:
        """Gives those that a column feeds, or else None."""
        elements: dict[str, list[str | None]] = defaultdict(list)
        for column, mapping in self.task.recipe.mappings_of(source).items():
            elements[snake_case(column)].append(mapping.element)
        return lambda column: elements.get(snake_case(column), [None])

    def _feed(self, source: str, used: list[tuple[Origin, str]]) -> Feed:
        named, rows = self.elements_of(source), self.rows_of(source)
        used = used + [
            (Origin(source, c), name) for each, name in used for c in rows.follows.get(each.column, ())
        ]
        written = [
            (origin.column, element, name, origin.is_copy)
            for origin, name in used
            for element in ([origin.element] if origin.element else named(origin.column))
        ]
        seen = {origin.column for origin, _ in used}
        unwritten = [(c, e, None, False) for c in rows.schema.names if c not in seen for e in named(c)]
        rewritten = {name for origin, name in used if rewrites(self.task.recipe, origin.element)}
        return Feed(source, self._lake_table(source), [*written, *unwritten], rewritten)

    def _steps(self, table: TableName, output: Table) -> list[Step]:
        inputs = []
        for source, used in output.origins().items():
            lake, real = self._lake_table(source), set(self.rows_of(source).schema.names)
            dataset = Dataset.of(lake) if lake else Dataset(OWN_SOURCE, f"{self.task.project}/{source}")
            pairs = dict.fromkeys((origin.column, name) for origin, name in used if origin.column in real)
            inputs.append(Input(dataset=dataset, columns=list(pairs), complete=True))
        return [Write(dataset=Dataset.of(table), whole=output.write == "replace", inputs=inputs)]

    def _lake_table(self, source: str) -> TableName | None:
        lake = self.task.recipe.sources[source].lake
        return TableName.parse(lake) if lake else None
