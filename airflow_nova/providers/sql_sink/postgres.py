"""Postgres as a sink."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import psycopg2
import pyarrow as pa
from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.providers.connectors.configs import PostgresSourceConfig
from airflow_nova.providers.connectors.settings import Config
from airflow_nova.providers.postgres import catalog, open_source
from airflow_nova.providers.postgres.columns import NATIVE_TYPE
from airflow_nova.providers.postgres.scan import Scan
from airflow_nova.providers.postgres.sessions import Sessions, translate
from airflow_nova.providers.sink_receipt import digest
from airflow_nova.providers.sink_values import text
from airflow_nova.providers.sink_values.casts import Blame
from airflow_nova.providers.source import Database, TableRead
from airflow_nova.providers.sql_sink import postgres_pipe, postgres_swap, postgres_values
from airflow_nova.providers.sql_sink.dialect import Column, Layout, Session
from airflow_nova.providers.sql_sink.plan import Plan
from airflow_nova.providers.sql_sink.postgres_values import NAME_BYTES
from airflow_nova.providers.sql_sink.sink import SqlSink
from airflow_nova.providers.sql_sink.stage import check_count
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions, SourceOptions
from airflow_nova.resources.names import quote_identifier
from airflow_nova.settings import Settings

_DETAIL_SHOWN = 300
_SETTINGS = (
    "SET TRANSACTION READ WRITE; SET LOCAL lock_timeout = '60s'; SET LOCAL array_nulls = on; "
    "SET LOCAL work_mem = '64MB'; SET LOCAL maintenance_work_mem = '256MB'; "
    # A source is told to drop its log once a commit returns, so the commit must be on disk by then.
    "SELECT set_config('synchronous_commit', 'local', true) "
    "WHERE current_setting('synchronous_commit') = 'off'"
)
# The words for "line" and "column" are in the server's language.
_COPY_PLACE = re.compile(r"^COPY \w+, \w+ (\d+), \w+ (.+?): ", re.MULTILINE)


@contextmanager
def open_sink(
    connection: Connection, options: SinkOptions, config: Config, settings: Settings
) -> Iterator[SqlSink]:
    with closing(Sessions(connection)) as sessions:
        yield SqlSink(Postgres(connection, sessions, options.schema_name), connection.name)


@dataclass(frozen=True)
class Postgres:
    connection: Connection
    sessions: Sessions
    schema: str
    type_key = NATIVE_TYPE
    limits = staticmethod(postgres_values.limits)
    spell = staticmethod(postgres_values.spell)

    @contextmanager
    def session(self, subject: str) -> Iterator[Session]:
        with self.sessions.transaction("READ COMMITTED", subject) as cursor:
            cursor.execute(_SETTINGS)
            yield PostgresSession(cursor, self.schema, subject)

    def source(self) -> AbstractContextManager[Database]:
        options = SourceOptions(connection=self.connection.name, schema_name=self.schema)
        return open_source(self.connection, options, PostgresSourceConfig())

    def check_name(self, subject: str, name: str) -> None:
        if len(name.encode()) > NAME_BYTES or "\0" in name:
            raise ConfigError(f"{subject}: a name in Postgres has up to {NAME_BYTES} bytes; shorten it")

    def columns(self, schema: pa.Schema, key: Sequence[str]) -> list[Column]:
        natives = ((field.metadata or {}).get(NATIVE_TYPE, b"").decode() for field in schema)
        return [
            Column(field.name, field.type, postgres_values.sql_type(field, native))
            for field, native in zip(schema, natives, strict=True)
        ]


class PostgresSession(Session):
    """One transaction."""

    text_type = name_type = "text"
    insert_option = "OVERRIDING SYSTEM VALUE"
    can_undo_ddl = True

    def __init__(self, cursor: Cursor, schema: str, subject: str) -> None:
        super().__init__(schema, subject)
        self._cursor = cursor

    def quote(self, name: str) -> str:
        return quote_identifier(name)

    def literal(self, text: str | None) -> str:
        return self._cursor.mogrify("%s", [text]).decode()

    def execute(self, sql: str) -> int:
        try:
            self._cursor.execute(sql)
        except psycopg2.Error as error:
            raise self._translated(error) from error
        return self._cursor.rowcount

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        self.execute(sql)
        return self._cursor.fetchall()

    def _translated(self, error: psycopg2.Error) -> NovaError:
        detail = " ".join((error.diag.message_detail or "").split())[:_DETAIL_SHOWN].removesuffix(".")
        message = f"{self.subject}: {error.diag.message_primary}" + (f" ({detail})" if detail else "")
        if isinstance(error, psycopg2.IntegrityError | errors.ProgramLimitExceeded):
            return DataError(f"{message}; fix the row, or the table's rule")
        if isinstance(error, errors.DependentObjectsStillExist | errors.FeatureNotSupported):
            return ConfigError(f"{message}; drop what depends on it, load, and create that again")
        if isinstance(error, errors.InsufficientPrivilege):
            return ConfigError(f"{message}; grant the connection's user that right")
        return translate(error, self.subject)

    def begin(self) -> None:
        """It has begun."""

    def try_lock(self, name: str) -> bool:
        # Held by a transaction, not a session, so that it works through a connection pooler.
        return self.fetch(f"SELECT pg_try_advisory_xact_lock({int(digest(self.table(name)), 16) >> 1})")[0][0]

    def identity(self) -> str:
        return f"postgresql:{catalog.identity(self._cursor)}/{self.schema}"

    def create_schema(self) -> None:
        # IF NOT EXISTS would need the right to create one, even where it exists.
        if not self.exists(f"pg_namespace WHERE nspname = {self.literal(self.schema)}"):
            self.execute(f"CREATE SCHEMA {self.quote(self.schema)}")

    @property
    def _relations(self) -> str:
        schema = self.literal(self.schema)
        return f"pg_class c JOIN pg_namespace n ON n.oid = relnamespace AND nspname = {schema}"

    def nova_tables(self) -> list[str]:
        found = self.fetch(
            f"SELECT relname FROM {self._relations} WHERE relname ~ '^_nova_' AND relkind = 'r'"
        )
        return [name for (name,) in found]

    def layout(self, table: str) -> Layout | None:
        found = self.fetch(
            "SELECT c.oid, relkind IN ('r', 'p'), EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid) "
            f"FROM {self._relations} WHERE relname = {self.literal(table)}"
        )
        if not found:
            return None
        [(oid, is_table, is_referenced)] = found
        if not is_table:
            raise ConfigError(f"{self.subject} is a view or the like, not a table; load into another `name`")
        attributes = catalog.attributes(self._cursor, [oid])[oid]
        return Layout(
            types={attribute.name: attribute.spelling for attribute in attributes},
            required={attribute.name for attribute in attributes if not attribute.is_nullable},
            key=catalog.primary_key(attributes),
            is_referenced=is_referenced,
            may_be_referenced=is_referenced,
            number=oid,
        )

    def create(self, table: str, definitions: Sequence[str], *, is_scratch: bool = False) -> None:
        self.execute(f"CREATE {'UNLOGGED' * is_scratch} TABLE {self.table(table)} ({', '.join(definitions)})")
        if is_scratch:
            # A publication of all tables would else forbid deleting from it once it is logged.
            self.execute(f"ALTER TABLE {self.table(table)} REPLICA IDENTITY FULL")

    def keep(self, table: str) -> None:
        self.execute(f"ALTER TABLE {self.table(table)} SET LOGGED")

    def insert(
        self, table: str, texts: Sequence[pa.Array], batch: pa.RecordBatch, blame: Blame
    ) -> tuple[int, int]:
        *most, last = texts
        lines = text.content_of(text.joined(*most, text.joined(last, "\n"), separator="\t"))
        try:
            self._cursor.copy_expert(f"COPY {self.table(table)} FROM STDIN", io.BytesIO(lines), 2**20)
        except psycopg2.Error as error:
            if place := _COPY_PLACE.search(error.diag.context or ""):
                problem = str(error.diag.message_primary)[:_DETAIL_SHOWN]
                raise blame.of_value(batch, int(place[1]) - 1, place[2], problem) from None
            raise self._translated(error) from error
        return self._cursor.rowcount, len(lines)

    def pipe(self, read: TableRead, stage: str, columns: Sequence[Column]) -> tuple[int, int] | None:
        scans = [part for part in read.parts if isinstance(part, Scan)]
        if not scans or len(scans) < len(read.parts) or self.exists(self.table(stage)):
            return None
        if (selected := postgres_pipe.selection(scans[0], columns)) is None:
            return None
        self.execute(f"TRUNCATE {self.table(stage)}")  # FREEZE asks for it.
        rows = size = 0
        for scan in scans:
            sent, received, length = postgres_pipe.copy_part(scan, selected, partial(self._receive, stage))
            check_count(self.subject, sent, received)
            rows, size = rows + received, size + length
        return rows, size

    def _receive(self, stage: str, stream: Any) -> int:
        try:
            copy = f"COPY {self.table(stage)} FROM STDIN (FORMAT binary, FREEZE)"
            self._cursor.copy_expert(copy, stream, postgres_pipe.BLOCK_BYTES)
        except psycopg2.Error as error:
            raise self._translated(error) from error
        return self._cursor.rowcount

    def prepare_join(self, stage: str, key: Sequence[Column]) -> None:
        self.execute(f"ANALYZE {self.table(stage)}")

    def can_index(self, key: Sequence[Column]) -> bool:
        return True

    def exactly(self, expression: str) -> str:
        return f'({expression}::text COLLATE "C")'

    def delete_matched(self, table: str, other: str, match: str) -> int:
        return self.execute(f"DELETE FROM {self.table(table)} USING {self.table(other)} WHERE {match}")

    def update_matched(self, table: str, other: str, match: str, values: dict[str, str]) -> None:
        changes = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        self.execute(f"UPDATE {self.table(table)} SET {changes} FROM {self.table(other)} WHERE {match}")

    def alter(self, table: str, plan: Plan) -> None:
        name = self.table(table)
        if plan.drops_key:
            self.execute(f"ALTER TABLE {name} DROP CONSTRAINT {self.quote(self._key_name(table))}")
        changes = [f"ALTER {self.quote(column.name)} DROP NOT NULL" for column in plan.loosened]
        changes += [f"DROP {self.quote(column.name)}" for column in plan.dropped]
        changes += [f"ADD {self.definition(column)}" for column in plan.added]
        for column in plan.retyped:
            old = self.quote(column.name)
            # Any type casts to any other by way of text, and a replace keeps none of the values.
            value = (
                f"{old}::text" if plan.is_replace else f"to_jsonb({old})" if column.sql == "jsonb" else old
            )
            changes.append(f"ALTER {old} TYPE {column.sql} USING {value}::{column.sql}")
        if changes:
            self.execute(f"ALTER TABLE {name} {', '.join(changes)}")

    def _key_name(self, table: str) -> str:
        relation = f"{self.literal(self.table(table))}::regclass"
        found = self.fetch(f"SELECT conname FROM pg_constraint WHERE conrelid = {relation} AND contype = 'p'")
        return found[0][0] if found else ""

    def can_swap(self, table: str, stage: str) -> bool:
        return postgres_swap.is_bare(self, table, stage)

    def seize(self, table: str, stage: str, *, is_frozen: bool) -> bool:
        return postgres_swap.seize(self, table, stage, is_frozen=is_frozen)

    def swap(self, table: str, stage: str, *, exists: bool) -> None:
        if exists:
            self.execute(f"DROP TABLE {self.table(table)}")
        self.execute(f"ALTER TABLE {self.table(stage)} REPLICA IDENTITY DEFAULT")
        self.execute(f"ALTER TABLE {self.table(stage)} RENAME TO {self.quote(table)}")
        old, new = self._key_name(table), f"{table}_pkey"
        if old and not self.exists(f"{self._relations} WHERE relname = {self.literal(new)}::name"):
            self.execute(f"ALTER INDEX {self.table(old)} RENAME TO {self.quote(new)}")
