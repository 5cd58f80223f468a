"""Reads a table with one statement, as a snapshot cannot be shared between sessions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial

import pyarrow as pa
import pymysql
from pymysql.connections import Connection as Session

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers.mysql import catalog, wire
from airflow_nova.providers.mysql.catalog import Attribute
from airflow_nova.providers.mysql.columns import MOMENTS, Column, plan_columns
from airflow_nova.providers.mysql.pool import Pool, discard
from airflow_nova.providers.mysql.sessions import fetch, quote, reason_of, translate, translated
from airflow_nova.providers.mysql.values import log_zero_dates, typed_batch
from airflow_nova.providers.source import Bound, Range, TableRead
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.object_keys import digest_of

_ZERO_DATE = "'0000-00-00'"


@contextmanager
def open_table(pool: Pool, database: str, name: str) -> Iterator[Table]:
    with pool.session(f"{database}.{name}") as session:
        table = Table(session, database, name)
        yield table
        if not table.is_idle:
            discard(session)


@dataclass
class Table:
    """A table as one session sees it."""

    session: Session
    database: str
    name: str
    _is_scanning: bool = False

    @property
    def label(self) -> str:
        return f"{self.database}.{self.name}"

    @property
    def sql(self) -> str:
        return quote(self.database, self.name)

    def touch(self) -> None:
        """Waits for whoever has locked the table. In a transaction, it then keeps schema changes out."""
        self.session.query(f"SELECT 1 FROM {self.sql} LIMIT 0")

    def begin(self) -> None:
        self.session.query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.session.query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")

    def plan(self, options: TableOptions, within: Range | None, *, is_followed: bool) -> TableRead:
        """After `begin`. The log shows what is done to a followed table, so its revision need not guess."""
        self.touch()
        attributes, key = self._definition()
        storage = catalog.storage(self.session, self.database, self.name)
        columns = plan_columns(self.label, attributes, options)
        conditions = [self._checked_filter(options.where)] if options.where else []
        if within:
            conditions.append(self._range_condition(within, self._attribute(attributes, within.column)))
        rows_sql = f"FROM {self.sql} WHERE {' AND '.join(conditions) or 'true'}"
        declared = [(column.name, column.attribute.native) for column in columns]
        revision = "" if is_followed else repr([declared, str(storage.created), storage.view_digest])
        return TableRead(
            schema=pa.schema(column.field for column in columns),
            parts=[partial(self._scan, columns, key, rows_sql)],
            estimated_rows=None if options.where else storage.rows or None,
            key=key,
            revision=revision and digest_of(revision.encode())[:16],
        )

    def bounds(self, column: str) -> tuple[Bound, Bound] | None:
        self._check_idle()
        attribute, name = self._attribute(self._definition().attributes, column), quote(column)
        condition = self._range_condition(Range(column), attribute)
        as_number = "" if attribute.type in MOMENTS else " + 0"
        ends = f"min({name}){as_number}, max({name}){as_number}"
        [(low, high)] = fetch(self.session, f"SELECT {ends} FROM {self.sql} WHERE {condition}")
        if high is None:
            return None
        if attribute.type not in MOMENTS:
            return int(low), int(high)
        for value in (low, high):
            if not isinstance(value, date):
                raise DataError(
                    f"{self.label}, column {column}: a cursor cannot be {value!r}; "
                    "fix that value, or choose another `cursor`"
                )
        return (
            (low.replace(tzinfo=UTC), high.replace(tzinfo=UTC))
            if attribute.type == "timestamp"
            else (low, high)
        )

    def _scan(self, columns: Sequence[Column], key: Sequence[str], rows_sql: str) -> Iterator[pa.RecordBatch]:
        self._check_idle()
        rows, zero_dates, self._is_scanning = 0, Counter[str](), True
        with translated(self.label):
            for raw in wire.select(self.session, [column.expression for column in columns], rows_sql):
                yield typed_batch(self.label, columns, key, raw, zero_dates, rows)
                rows += len(raw[0])
        self._is_scanning = False
        log_zero_dates(self.label, zero_dates)

    @property
    def is_idle(self) -> bool:
        return self.session.open and not self._is_scanning

    def _check_idle(self) -> None:
        if not self.is_idle:
            raise UnavailableError(
                f"{self.label}: an earlier read of this snapshot did not finish; run again"
            )

    def _definition(self) -> catalog.Definition:
        return catalog.definitions(self.session, self.database, [self.name])[self.name]

    def _attribute(self, attributes: Sequence[Attribute], name: str) -> Attribute:
        for attribute in attributes:
            if attribute.name == name:
                return attribute
        raise ConfigError(f"{self.label} has no column {name}; choose another `cursor`")

    def _checked_filter(self, where: str) -> str:
        """Only a single condition is valid both in brackets and bare, so it cannot escape a range."""
        try:
            for condition in (f"(\n{where}\n)", where):
                fetch(self.session, "PREPARE nova FROM %s", f"SELECT 1 FROM {self.sql} WHERE {condition}")
        except pymysql.Error as error:
            if isinstance(translate(error, self.label), UnavailableError) or "denied" in reason_of(error):
                raise
            raise ConfigError(
                f"{self.label}: `where` is refused by MySQL: {reason_of(error)}; "
                "write one condition, with the source's own column names"
            ) from None
        return f"(\n{where}\n)"

    def _range_condition(self, within: Range, attribute: Attribute) -> str:
        """A zero date counts as the NULL that it loads as."""
        name, is_moment = quote(attribute.name), attribute.type in MOMENTS
        inside = [f"{name} > {_ZERO_DATE}" if is_moment else f"{name} IS NOT NULL"]
        for operator, bound in ((">=", within.low), ("<", within.high)):
            if isinstance(bound, datetime) and bound.tzinfo:
                bound = bound.astimezone(UTC).replace(tzinfo=None)
            if bound is not None:
                inside.append(f"{name} {operator} {self.session.escape(bound)}")
        choices = [" AND ".join(inside)]
        if within.or_null:
            choices += [f"{name} IS NULL"] * attribute.is_nullable + [f"{name} = {_ZERO_DATE}"] * is_moment
        return f"({' OR '.join(choices)})"
