"""MySQL and MariaDB as a sink.

Rows go in by INSERT. LOAD DATA LOCAL is off on a default MySQL, turns errors into warnings, and lets the
server ask for any file of this machine.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pymysql
from pymysql.connections import Connection as Driver

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.providers.connectors.configs import MysqlSourceConfig
from airflow_nova.providers.connectors.settings import Config
from airflow_nova.providers.mysql import catalog
from airflow_nova.providers.mysql.sessions import (
    code_of,
    connect,
    fetch,
    is_mariadb,
    quote,
    reason_of,
    translate,
    translated,
)
from airflow_nova.providers.mysql.source import open_source
from airflow_nova.providers.sink_receipt import digest
from airflow_nova.providers.sink_values import text
from airflow_nova.providers.sink_values.casts import Blame
from airflow_nova.providers.source import Database
from airflow_nova.providers.sql_sink import mysql_values
from airflow_nova.providers.sql_sink.dialect import Column, Layout, Session
from airflow_nova.providers.sql_sink.plan import Plan
from airflow_nova.providers.sql_sink.sink import SqlSink
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions, SourceOptions
from airflow_nova.settings import Settings

_NAME_LENGTH = 64
_STATEMENT_BYTES = 2**20
_SETTINGS = "SET sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_VALUE_ON_ZERO'), sql_notes = 1"
_PLACE = re.compile(r"for column .*?['`]([^'`]+)['`] at row (\d+)$")
_BROKEN_RULES = {1062, 1364, 1451, 1452, 3819, 4025}
"""A repeated key, a column without a default, two about foreign keys, and two about checks."""


@contextmanager
def open_sink(
    connection: Connection, options: SinkOptions, config: Config, settings: Settings
) -> Iterator[SqlSink]:
    # The database to write may not exist yet, and the connection's own is not needed.
    connection = connection.model_copy(update={"config": connection.config | {"database": ""}})
    with closing(connect(connection)) as driver, translated(f"connection {connection.name}"):
        [(ignores_case,)] = fetch(driver, "SELECT @@lower_case_table_names = 1")
        collation = "utf8mb4_nopad_bin" if is_mariadb(driver) else "utf8mb4_0900_bin"
    database = options.schema_name.lower() if ignores_case else options.schema_name
    yield SqlSink(Mysql(connection, database, collation), connection.name)


@dataclass(frozen=True)
class Mysql:
    connection: Connection
    schema: str
    collation: str
    """One in which case and trailing spaces count."""
    type_key = mysql_values.NATIVE_TYPE
    limits = staticmethod(mysql_values.limits)
    spell = staticmethod(mysql_values.spell)

    @contextmanager
    def session(self, subject: str) -> Iterator[Session]:
        with connect(self.connection) as driver, translated(subject):
            driver.query(_SETTINGS)
            yield MysqlSession(driver, self.schema, subject)

    def source(self) -> AbstractContextManager[Database]:
        options = SourceOptions(connection=self.connection.name, schema_name=self.schema)
        return open_source(self.connection, options, MysqlSourceConfig())

    def check_name(self, subject: str, name: str) -> None:
        if len(name) > _NAME_LENGTH:
            raise ConfigError(f"{subject}: a name in MySQL has up to {_NAME_LENGTH} characters; shorten it")

    def columns(self, schema: pa.Schema, key: Sequence[str]) -> list[Column]:
        return mysql_values.columns(schema, key, self.collation)


class MysqlSession(Session):
    """Each statement commits by itself, but between `begin` and `commit`."""

    text_type = "longtext"
    name_type = "varchar(64) COLLATE utf8mb4_bin"
    can_undo_ddl = False

    def __init__(self, driver: Driver, schema: str, subject: str) -> None:
        super().__init__(schema, subject)
        self._driver = driver

    def quote(self, name: str) -> str:
        return quote(name)

    def literal(self, text: str | None) -> str:
        return self._driver.escape(text)

    def execute(self, sql: str) -> int:
        try:
            return self._driver.query(sql)
        except pymysql.Error as error:
            raise self._translated(error) from error

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with translated(self.subject):
            return fetch(self._driver, sql)

    def _translated(self, error: pymysql.Error) -> NovaError:
        if code_of(error) in _BROKEN_RULES:
            return DataError(f"{self.subject}: {reason_of(error)}; fix the row, or the table's rule")
        return translate(error, self.subject)

    def begin(self) -> None:
        self.execute("START TRANSACTION")

    def try_lock(self, name: str) -> bool:
        return self.fetch(f"SELECT GET_LOCK('nova:{digest(self.table(name))}', 0)") == [(1,)]

    def identity(self) -> str:
        return f"mysql:{catalog.server_identity(self._driver)}/{self.schema}"

    def create_schema(self) -> None:
        if not self.exists(f"information_schema.schemata WHERE schema_name = {self.literal(self.schema)}"):
            self.execute(f"CREATE DATABASE IF NOT EXISTS {quote(self.schema)} CHARACTER SET utf8mb4")

    def nova_tables(self) -> list[str]:
        found = self.fetch(
            "SELECT table_name FROM information_schema.tables "
            f"WHERE table_schema = {self.literal(self.schema)} AND LEFT(table_name, 6) = '_nova_'"
        )
        return [name for (name,) in found]

    def _about(self, view: str, table: str) -> str:
        schema, name = self.literal(self.schema), self.literal(table)
        return f"information_schema.{view} WHERE table_schema = {schema} AND table_name = {name}"

    def _is_referenced(self, table: str) -> bool:
        return self.exists(
            "information_schema.referential_constraints WHERE unique_constraint_schema = "
            f"{self.literal(self.schema)} AND referenced_table_name = {self.literal(table)}"
        )

    def layout(self, table: str) -> Layout | None:
        if not (found := self.fetch(f"SELECT engine FROM {self._about('tables', table)}")):
            return None
        if found != [("InnoDB",)]:
            raise ConfigError(
                f"{self.subject} is not an InnoDB table, so a failed load could not be undone; "
                "run ALTER TABLE ... ENGINE = InnoDB, or load into another `name`"
            )
        columns = self.fetch(
            "SELECT LOWER(column_name), "
            "CONVERT(CONCAT_WS(' COLLATE ', column_type, collation_name) USING utf8mb4), "
            f"is_nullable FROM {self._about('columns', table)} ORDER BY ordinal_position"
        )
        unique = self.fetch(
            f"SELECT index_name, LOWER(column_name) FROM {self._about('statistics', table)} "
            "AND non_unique = 0 ORDER BY seq_in_index"
        )
        is_referenced = self._is_referenced(table)
        return Layout(
            types={name: sql for name, sql, _ in columns},
            required={name for name, _, is_nullable in columns if is_nullable == "NO"},
            key=[column for index, column in unique if index == "PRIMARY"],
            is_referenced=is_referenced,
            # The catalog hides the foreign keys of tables that the user may not see. Matching rows is safe
            # from those, but could trip over a second unique index while two rows trade values.
            may_be_referenced=is_referenced or {index for index, _ in unique} == {"PRIMARY"},
        )

    def create(self, table: str, definitions: Sequence[str], *, is_scratch: bool = False) -> None:
        options = "ENGINE = InnoDB ROW_FORMAT = DYNAMIC"
        self.execute(f"CREATE TABLE {self.table(table)} ({', '.join(definitions)}) {options}")

    def keep(self, table: str) -> None:
        """Every InnoDB table outlasts a crash."""

    def insert(
        self, table: str, texts: Sequence[pa.Array], batch: pa.RecordBatch, blame: Blame
    ) -> tuple[int, int]:
        rows = text.joined("(", text.joined(*texts, separator=","), "),")
        offsets = text.offsets_of(rows)
        start = written = 0
        while start < len(rows):
            end = max(
                start + 1, int(np.searchsorted(offsets, offsets[start] + _STATEMENT_BYTES, "right")) - 1
            )
            if offsets[end] - offsets[start] > _STATEMENT_BYTES:
                self._check_size(int(offsets[end] - offsets[start]), batch, start, blame)
            written += self._insert(table, text.content_of(rows[start:end])[:-1], batch[start:end], blame)
            start = end
        return written, int(offsets[-1] - offsets[0])

    def _check_size(self, size: int, batch: pa.RecordBatch, index: int, blame: Blame) -> None:
        """The server would hang up without saying why."""
        [(limit,)] = self.fetch("SELECT @@max_allowed_packet - 1024")
        if size > limit:
            longest = max(range(batch.num_columns), key=lambda at: batch.column(at)[index : index + 1].nbytes)
            problem = f"the row takes {size} bytes as SQL, and the server's max_allowed_packet allows {limit}"
            raise blame.of_value(batch, index, batch.schema.names[longest], problem)

    def _insert(self, table: str, rows: bytes, batch: pa.RecordBatch, blame: Blame) -> int:
        with self._driver.cursor() as cursor:
            try:
                written = cursor.execute(f"INSERT INTO {self.table(table)} VALUES {rows.decode()}")
            except pymysql.Error as error:
                if not _PLACE.search(reason := reason_of(error)):
                    raise self._translated(error) from error
            else:
                if not cursor.warning_count:
                    return written
                reason = self.fetch("SHOW WARNINGS LIMIT 1")[0][2]  # Even strict mode only notes a rounding.
        if place := _PLACE.search(reason):
            raise blame.of_value(batch, int(place[2]) - 1, place[1], reason[: place.start()].strip())
        raise DataError(f"{self.subject}: MySQL would change a value: {reason}")

    def prepare_join(self, stage: str, key: Sequence[Column]) -> None:
        lengths = (mysql_values.prefix_length(column, len(key)) for column in key)
        parts = (quote(c.name) + (f"({n})" if n else "") for c, n in zip(key, lengths, strict=True))
        self.execute(f"ALTER TABLE {self.table(stage)} ADD INDEX ({', '.join(parts)})")
        self.fetch(f"ANALYZE TABLE {self.table(stage)}")

    def can_index(self, key: Sequence[Column]) -> bool:
        return mysql_values.fits_index(key)

    def exactly(self, expression: str) -> str:
        return f"CAST(CONVERT({expression} USING utf8mb4) AS BINARY)"

    def delete_matched(self, table: str, other: str, match: str) -> int:
        table = self.table(table)
        return self.execute(f"DELETE {table} FROM {table} JOIN {self.table(other)} ON {match}")

    def update_matched(self, table: str, other: str, match: str, values: dict[str, str]) -> None:
        table = self.table(table)
        changes = ", ".join(f"{table}.{quote(name)} = {value}" for name, value in values.items())
        self.execute(f"UPDATE {table} JOIN {self.table(other)} ON {match} SET {changes}")

    def alter(self, table: str, plan: Plan) -> None:
        changed = {column.name: column for column in (*plan.loosened, *plan.retyped)}
        changes = ["DROP PRIMARY KEY"] * plan.drops_key
        changes += [f"DROP {quote(column.name)}" for column in plan.dropped]
        changes += [f"ADD {self.definition(column)}" for column in plan.added]
        changes += [f"MODIFY {self.definition(column)}" for column in changed.values()]
        self.execute(f"ALTER TABLE {self.table(table)} {', '.join(changes)}")

    def empty_copy(self, table: str, copy: str) -> None:
        schema, name = self.literal(self.schema), self.literal(table)
        triggers = (
            f"information_schema.triggers WHERE trigger_schema = {schema} AND event_object_table = {name}"
        )
        foreign_keys = f"{self._about('table_constraints', table)} AND constraint_type = 'FOREIGN KEY'"
        if self._is_referenced(table) or self.exists(triggers) or self.exists(foreign_keys):
            raise ConfigError(
                f"{self.subject}: its columns or its key must change, and MySQL cannot do that along with a "
                "replace of a table with triggers or foreign keys; alter the table yourself, and run again"
            )
        self.execute(f"CREATE TABLE {self.table(copy)} LIKE {self.table(table)}")

    def swap(self, table: str, stage: str, *, exists: bool) -> None:
        # The old table is cleared away with the stage, whose name it bears.
        moves = [(table, f"{stage}_old")] * exists + [(stage, table)]
        self.execute(f"RENAME TABLE {', '.join(f'{self.table(a)} TO {self.table(b)}' for a, b in moves)}")
