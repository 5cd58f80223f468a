"""Opens a recipe's source: a table of what a load's `from` names, an upload, or a table of the lake."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.governance.rules.conversion import Notations
from airflow_nova.providers.column_options import choose_columns, spelt_as
from airflow_nova.providers.engine import Engine
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.resumable import glance
from airflow_nova.providers.source import Database
from airflow_nova.providers.source import Source as Provider
from airflow_nova.resources.names import TableName, quote_identifier, snake_case
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Recipe, Source
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.runtime.knowledge.documents import DOCUMENT, Documents
from airflow_nova.runtime.recipe.connector_types import options_of
from airflow_nova.runtime.recipe.flow import Batches, evened
from airflow_nova.runtime.recipe.reach import Reach


class SourceRows(NamedTuple):
    schema: pa.Schema
    batches: Batches
    notations: Notations = Notations()
    estimated_rows: int | None = None
    follows: Mapping[str, Sequence[str]] = {}
    """For a column, the others that it can give away, and whose masks therefore hide it too."""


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
    match spelt_as(wanted, names):
        case [name]:
            return name
    raise ConfigError(f"there is no {what} {wanted!r}; {closest(wanted, names)}")


class Sources:
    def __init__(
        self, recipe: Recipe, reach: Reach, engine: Callable[[], Engine], fill_sql: Callable[[str], str]
    ) -> None:
        self._recipe, self.reach, self._engine, self._fill_sql = recipe, reach, engine, fill_sql

    def provider(self, name: str) -> AbstractContextManager[Provider]:
        source = self._recipe.sources[name]
        assert source.origin
        connection = self.reach.connections[source.origin.connection] if source.origin.connection else None
        files = {path: self.reach.file(path, digest) for path, digest in source.uploads.items()}
        options = options_of(self._recipe, source, connection)
        return open_load_source(options, connection, files or self.reach.files, self.reach.settings)

    @contextmanager
    def documents(self, name: str) -> Iterator[Documents]:
        origin = self._recipe.sources[name].origin
        assert origin
        with self.provider(name) as files:
            yield Documents(files, origin)

    def table_of(self, name: str, provider: Provider) -> str:
        chosen = self._recipe.sources[name].table
        tables = provider.nameable() if isinstance(provider, Database) else provider.discover()
        if chosen is None and len(tables) != 1:
            raise ConfigError(f"it has {len(tables)} tables; choose with `table`: {', '.join(tables[:20])}")
        return find_name(chosen or tables[0], tables, "table")

    def open(self, name: str, cleanup: ExitStack, *, first: int | None = None) -> SourceRows:
        """With `first`, for a look at about that many rows. Otherwise for a run."""
        source = self._recipe.sources[name]
        source = source.model_copy(update={"where": source.where and self._fill_sql(source.where)})
        with about(f"source {name}"):
            if source.lake:
                rows = self._from_lake(source, TableName.parse(source.lake))
            elif source.knowledge:
                collection = cleanup.enter_context(self.documents(name))
                rows = SourceRows(DOCUMENT, collection.batches, follows={"title": ["path", "text"]})
            else:
                typed = self._keeping_text(name, source) if first is None else source
                rows = self._from_provider(name, typed, cleanup, first)

        def batches() -> Iterator[pa.RecordBatch]:
            cast = (each if each.schema == rows.schema else each.cast(rows.schema) for each in rows.batches())
            return evened(cast) if first is None else cast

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

    def _from_provider(self, name: str, source: Source, cleanup: ExitStack, first: int | None) -> SourceRows:
        provider = cleanup.enter_context(self.provider(name))
        table = self.table_of(name, provider)
        if isinstance(provider, Database):
            provider.select([table])
        try:
            read = cleanup.enter_context(
                provider.read(table, source.table_options)
                if first is None
                else glance(provider, table, source.table_options, first + 1)
            )
        except ConfigError as error:
            raise ConfigError(str(error).replace("`types` names", "a mapping or `types` names")) from None
        return SourceRows(read.schema, read.batches, estimated_rows=read.estimated_rows)

    def _keeping_text(self, name: str, source: Source) -> Source:
        """A file's `1.50` or `01/02/2024` reaches a varchar element as it was written."""
        if not (source.origin and source.origin.files):
            return source
        declared = set(map(snake_case, source.types))
        mappings, asked = self._recipe.mappings.get(name, {}), source.enrichment or source.extraction
        columns = [
            c for c, mapping in mappings.items() if self._recipe.elements[mapping.element].type == "varchar"
        ]
        # A new row could change a column's type, and with it the text of every key and input.
        columns += [*asked.key, *asked.inputs] if asked else []
        left_alone = declared | {*self._recipe.derived_columns(name)}
        texts = {column: "varchar" for column in columns if snake_case(column) not in left_alone}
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
        origin = source.origin
        return bool(origin and origin.files and DataFile(origin.files, Path(), origin).known_format != "csv")
