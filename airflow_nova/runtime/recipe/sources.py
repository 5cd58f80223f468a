"""Opens a recipe's source: a table of what a load's `from` names, an upload, or a table of the lake."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.governance.rules.conversion import Notations
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.engine import Engine
from airflow_nova.providers.source import Database
from airflow_nova.providers.source import Source as Provider
from airflow_nova.resources.names import TableName, quote_identifier, snake_case
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Recipe, Source
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.runtime.recipe.connector_types import options_of
from airflow_nova.runtime.recipe.flow import Batches, evened
from airflow_nova.runtime.recipe.reach import Reach


class SourceRows(NamedTuple):
    schema: pa.Schema
    batches: Batches
    notations: Notations = Notations()
    estimated_rows: int | None = None


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Says where an error happened."""
    try:
        yield
    except NovaError as error:
        error.args = (f"{subject}: {error}",)
        raise


def find_name(wanted: str, names: list[str], what: str) -> str:
    """A source's table or column may be named as it spells it, or in snake case."""
    if wanted in names:
        return wanted
    match [name for name in names if snake_case(name) == snake_case(wanted)]:
        case [name]:
            return name
    raise ConfigError(f"there is no {what} {wanted!r}; {closest(wanted, names)}")


class Sources:
    def __init__(
        self, recipe: Recipe, reach: Reach, engine: Callable[[], Engine], fill_sql: Callable[[str], str]
    ) -> None:
        self._recipe, self._reach, self._engine, self._fill_sql = recipe, reach, engine, fill_sql

    def provider(self, name: str) -> AbstractContextManager[Provider]:
        source = self._recipe.sources[name]
        assert source.origin
        connection = self._reach.connections[source.origin.connection] if source.origin.connection else None
        files = self._reach.files
        if source.digest and source.file_pattern:
            files = {source.file_pattern: self._reach.file(source.file_pattern, source.digest)}
        return open_load_source(options_of(self._recipe, source, connection), connection, files)

    def open(self, name: str, cleanup: ExitStack, *, for_rules: bool = False) -> SourceRows:
        source = self._recipe.sources[name]
        source = source.model_copy(update={"where": source.where and self._fill_sql(source.where)})
        with about(f"source {name}"):
            if source.lake:
                rows = self._from_lake(source, TableName.parse(source.lake))
            else:
                rows = self._from_provider(
                    name, self._keeping_text(name, source) if for_rules else source, cleanup
                )

        def batches() -> Iterator[pa.RecordBatch]:
            return evened(
                each if each.schema == rows.schema else each.cast(rows.schema) for each in rows.batches()
            )

        return rows._replace(batches=batches, notations=self._notations(source))

    def _from_lake(self, source: Source, table: TableName) -> SourceRows:
        from airflow_nova.resources.statements import read_condition

        with self._engine().execute(f"SELECT * FROM {table.sql} LIMIT 0") as answer:
            whole = answer.batches.schema
        names = choose_columns(str(table), whole.names, source.table_options)
        query = f"SELECT {', '.join(map(quote_identifier, names))} FROM {table.sql}"
        if source.where:
            read_condition(source.where)
            query += f" WHERE\n{source.where}"

        def batches() -> Iterator[pa.RecordBatch]:
            with self._engine().execute(query) as answer:
                yield from answer.batches

        return SourceRows(pa.schema(map(whole.field, names)), batches)

    def _from_provider(self, name: str, source: Source, cleanup: ExitStack) -> SourceRows:
        provider = cleanup.enter_context(self.provider(name))
        tables = provider.nameable() if isinstance(provider, Database) else provider.discover()
        if source.table is None and len(tables) != 1:
            raise ConfigError(f"it has {len(tables)} tables; choose with `table`: {', '.join(tables[:20])}")
        table = find_name(source.table or tables[0], tables, "table")
        if isinstance(provider, Database):
            provider.select([table])
        try:
            read = cleanup.enter_context(provider.read(table, source.table_options))
        except ConfigError as error:
            raise ConfigError(str(error).replace("`types` names", "a mapping or `types` names")) from None
        return SourceRows(
            read.schema,
            lambda: (b for part in read.parts for b in part()),
            estimated_rows=read.estimated_rows,
        )

    def _keeping_text(self, name: str, source: Source) -> Source:
        """A file's `1.50` or `01/02/2024` reaches a varchar element as it was written."""
        if not (source.origin and source.origin.files):
            return source
        declared = set(map(snake_case, source.types))
        texts = {
            column: "varchar"
            for column, mapping in self._recipe.mappings.get(name, {}).items()
            if self._recipe.elements[mapping.element].type == "varchar" and snake_case(column) not in declared
        }
        return source.model_copy(update={"types": source.types | texts})

    def _notations(self, source: Source) -> Notations:
        told = source.origin if source.origin and source.origin.files else source
        notations = Notations()
        if told.date_order:
            notations = notations._replace(orders=(told.date_order,))
        if told.decimal_mark == "." or (told.decimal_mark and not self._may_hold_number_cells(source)):
            notations = notations._replace(marks=(told.decimal_mark,))
        return notations

    def _may_hold_number_cells(self, source: Source) -> bool:
        """Among text, a spreadsheet's or JSON's own numbers have a point whatever `decimalMark` says."""
        if not (source.origin and source.origin.files):
            return False
        origin = source.origin
        return not (origin.format == "csv" or (origin.format is None and _is_csv(source.origin.files)))


def _is_csv(pattern: str) -> bool:
    return pattern.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".tab", ".txt"))
