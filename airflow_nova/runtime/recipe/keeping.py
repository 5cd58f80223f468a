"""The lake tables in which a source keeps what its model has made, under the source's own policies."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import pyarrow as pa

from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.governance.origins import names_of, patterns_of, source_dataset
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject, project_rules
from airflow_nova.providers.sink import SinkTable
from airflow_nova.resources.ingest import Ingest, SinkOptions, SourceOptions, WriteMode
from airflow_nova.resources.names import TableName
from airflow_nova.resources.recipe import Source
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.load import open_load_sink
from airflow_nova.runtime.ingest.scratch import Scratch, Spool
from airflow_nova.runtime.lakehouse.recipe_writes import governed_write
from airflow_nova.runtime.recipe.flow import Column, Origin
from airflow_nova.runtime.recipe.sources import SourceRows
from airflow_nova.runtime.recipe.writing import Output, Table, Writer, landed


class Derivation(Protocol):
    rows: SourceRows
    """Their columns are known at once. Read them after `refresh`."""

    def refresh(self) -> list[TableResult]:
        """Has the model work on what is new, and keeps what it made."""


class Held(NamedTuple):
    """The source's columns that a kept column is made from."""

    columns: Collection[str]
    is_copy: bool = False


def place_of(table: TableName) -> SinkOptions:
    return SinkOptions(catalog=table.catalog, schema_name=table.schema)


def open_whole(context: TaskContext, project: str, table: TableName) -> SinkTable:
    """For an identity that may create the table, and from which no policy hides any of it."""
    spec = Ingest(source=SourceOptions(files=f"recipe {project}"), sink=place_of(table))
    with open_load_sink(spec, context) as sink, governed_write(context, project, {}, lake_sources=[table]):
        return sink.open(table.table)


def widened(rows: SourceRows, added: Iterable[tuple[str, pa.DataType]]) -> pa.Schema:
    schema = rows.schema
    for name, kind in added:
        if name in schema.names:
            raise ConfigError(
                f"it would have two columns named {name}; rename one, or `exclude` the source's"
            )
        schema = schema.append(pa.field(name, kind))
    return schema


@dataclass(frozen=True)
class Keeper:
    """For one source."""

    name: str
    writer: Writer
    scratch: Scratch

    @property
    def source(self) -> Source:
        return self.writer.task.recipe.sources[self.name]

    def require_seen(self, columns: Iterable[str]) -> None:
        """A model is given nothing that a policy of the project hides from whoever runs it."""
        task, identity = self.writer.task, self.writer.context.identity
        subject, dataset = Subject.of(identity), source_dataset(task.project, self.name)
        own = (
            r
            for r in project_rules(task.project, self.writer.policies)
            if r.datasets[0] in patterns_of(dataset)
        )
        elements_of = self.writer.elements_of(self.name)
        names = {n for c in columns for element in elements_of(c) for n in names_of(c, element)}
        for rule in (
            *Sight.of(self.writer.context.settings, subject).rules_on(dataset),
            *subject.compiled(own),
        ):
            if rule.row_filter or any(names.intersection(mask.columns) for mask in rule.masks):
                raise ForbiddenError(
                    f"the policy {rule.name} hides part of it from {identity.user}, so no model may have it; "
                    f"add {identity.user} to the policy's `exempt`"
                )

    def open(self, table: TableName) -> SinkTable:
        return open_whole(self.writer.context, self.writer.task.project, table)

    def spooled(self, rows: SourceRows) -> Spool:
        """So that the source is not held open while the model works."""
        return self.scratch.spool(rows.schema, rows.batches())

    def table(self, name: TableName, write: WriteMode, schema: pa.Schema, held: Mapping[str, Held]) -> Table:
        def origins(column: str) -> Iterator[Origin]:
            columns, is_copy = held.get(column, Held(()))
            return (Origin(self.name, each, is_copy=is_copy) for each in columns)

        columns = {field.name: Column(field.type, frozenset(origins(field.name))) for field in schema}
        return Table(place_of(name), name.table, write, columns, [self.name])

    def leave(self, table: Table) -> TableResult:
        """Its rows stay as they are, but the recipe's policies and mappings may have changed."""
        unchanged = TableResult(table=table.to.name_of(table.name), is_unchanged=True)
        return landed(self.writer.governed(table, lambda context: unchanged))

    def write(self, table: Table, rows: Spool, write_id: str | None = None) -> TableResult:
        context = self.writer.context
        writer = replace(self.writer, context=replace(context, write_id=write_id or context.write_id))
        return landed(writer.write(Output(table, [], rows)))
