"""One schema of a SQL system, as a source. A read is one statement."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.logical_types import logical_type
from airflow_nova.providers.ranges import in_range
from airflow_nova.providers.source import Bound, Range, SourceColumn, TableRead
from airflow_nova.providers.text_values import Unfit, name_row, unfit_problem
from airflow_nova.providers.warehouses.dialect import BINARY, TEXT, Declared, Dialect, Reading
from airflow_nova.providers.warehouses.ranges import range_condition
from airflow_nova.providers.warehouses.session import Fetched, Session
from airflow_nova.providers.warehouses.values import converted, to_microseconds
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.object_keys import digest_of

log = logging.getLogger(__name__)
_PLACE = ("account", "project", "endpoint", "host", "port", "database", "path")


class _Column(NamedTuple):
    declared: Declared
    reading: Reading
    type: pa.DataType


class Warehouse:
    def __init__(self, session: Session, dialect: Dialect, config: WarehouseConfig) -> None:
        self._session, self._dialect, self._config = session, dialect, config
        connection = session.connection
        place = "/".join(connection.config[key] for key in _PLACE if key in connection.config)
        self.identity = f"{connection.type}:{place}/{dialect.schema}"
        with session.translated(f"connection {connection.name}"):
            self._is_base = {name: bool(is_base) for name, is_base in session.rows(dialect.tables_sql())}
        self._declared: dict[str, list[Declared]] = {}

    def discover(self) -> list[str]:
        return sorted(name for name, is_base in self._is_base.items() if is_base)

    def nameable(self) -> list[str]:
        return sorted(self._is_base)

    def select(self, tables: Collection[str]) -> None:
        """Every read stands alone."""

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        return {
            table: [
                SourceColumn(
                    column.name,
                    column.native,
                    logical_type((self._dialect.reading(column) or Reading(TEXT)).type),
                    column.is_nullable,
                    column.key_position is not None,
                )
                for column in columns
            ]
            for table, columns in self._definitions(tables).items()
        }

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        label, dialect, cursor = self._label(table), self._dialect, self._column(table, column)
        ends = ", ".join(dialect.extreme(each, cursor.declared, cursor.reading) for each in ("MIN", "MAX"))
        with self._session.translated(label):
            [found] = self._session.rows(f"SELECT {ends} FROM {dialect.table(table)}")
        try:
            low, high = converted(to_microseconds(found, cursor.type)[0], cursor.type).to_pylist()
        except (Unfit, OverflowError, ValueError):
            raise DataError(
                f"{label}, column {column}: a cursor cannot run from {found[0]!r:.80} to {found[1]!r:.80}; "
                "fix those values, or choose another `cursor`"
            ) from None
        if high is None:
            return None
        return (int(low), int(high)) if pa.types.is_decimal(cursor.type) else (low, high)

    def read(
        self, table: str, options: TableOptions, within: Range | None = None
    ) -> AbstractContextManager[TableRead]:
        label, dialect, declared = self._label(table), self._dialect, self._definitions([table])[table]
        chosen = choose_columns(label, [column.name for column in declared], options)
        columns = [self._column(table, name, kind) for name, kind in chosen.items()]
        schema = pa.schema((column.declared.name, column.type) for column in columns)
        revision = digest_of(repr([column.declared[:4] for column in columns]).encode())[:16]
        conditions = [dialect.condition(options.where, label)] if options.where else []
        if within:
            cursor = self._column(table, within.column)
            conditions.append(range_condition(dialect, within, cursor.declared))
            columns += [] if cursor in columns else [cursor]
        selected = (
            f"{column.reading.template.format(dialect.quote(column.declared.name))} AS nova_{number}"
            for number, column in enumerate(columns)
        )
        where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
        sql = f"SELECT {', '.join(selected)} FROM {dialect.table(table)}{where}"
        key = [name for _, name in sorted((c.key_position, c.name) for c in declared if c.key_position)]
        part = partial(self._scan, table, sql, columns, schema, within)
        return nullcontext(TableRead(schema, [part], key=key, revision=revision))

    def _scan(
        self, table: str, sql: str, columns: Sequence[_Column], schema: pa.Schema, within: Range | None
    ) -> Iterator[pa.RecordBatch]:
        label, rows, truncated = self._label(table), 0, 0
        cursor = within and columns.index(self._column(table, within.column))
        with self._session.translated(label), closing(self._session.batches(sql)) as batches:
            for fetched in batches:
                arrays = []
                for column, values in zip(columns, fetched, strict=True):
                    if self._config.truncate_times:
                        values, changed = to_microseconds(values, column.type)
                        truncated += changed
                    try:
                        arrays.append(converted(values, column.type))
                    except Unfit as unfit:
                        raise _refusal(label, columns, column, fetched, unfit.index, rows) from None
                batch = pa.record_batch(arrays[: len(schema)], schema=schema)
                rows += len(batch)
                yield batch if within is None else batch.filter(in_range(arrays[cursor or 0], within))
        if truncated:
            log.warning("%s: %d times lost their digits below a microsecond", label, truncated)

    def _column(self, table: str, name: str, kind: pa.DataType | None = None) -> _Column:
        label = self._label(table)
        declared = next((each for each in self._definitions([table])[table] if each.name == name), None)
        if declared is None:
            raise ConfigError(f"{label} has no column {name}; choose another `cursor`")
        reading = self._dialect.reading(declared)
        if reading is None:
            raise ConfigError(
                f"{label}, column {name}: Nova cannot read {self._dialect.title}'s {declared.native}; "
                "`exclude` it, or load a view that converts it"
            )
        return _Column(declared, reading, TEXT if kind == pa.string() else kind or reading.type)

    def _definitions(self, tables: Collection[str]) -> dict[str, list[Declared]]:
        if unknown := {table: self._label(table) for table in tables if table not in self._declared}:
            found: dict[str, list[Declared]] = {table: [] for table in unknown}
            with self._session.translated(f"connection {self._session.connection.name}"):
                rows = self._session.rows(self._dialect.columns_sql(unknown))
            for table, name, native, precision, scale, is_nullable, position in rows:
                numbers = (None if number is None else int(number) for number in (precision, scale, position))
                precision, scale, position = numbers
                if table in found:
                    found[table].append(Declared(name, native, precision, scale, bool(is_nullable), position))
            self._declared |= found
        return {table: self._declared[table] for table in tables}

    def _label(self, table: str) -> str:
        label = f"{self._dialect.schema}.{table}"
        if table not in self._is_base:
            raise ConfigError(f"{label} does not exist; check its name, its case and `schema`")
        return label


def _refusal(
    label: str, columns: Sequence[_Column], column: _Column, fetched: Sequence[Fetched], index: int, rows: int
) -> DataError:
    def value_of(each: _Column) -> Any:
        value = fetched[columns.index(each)][index]
        return value.as_py() if isinstance(value, pa.Scalar) else value

    key = [each for each in columns if each.declared.key_position]
    named = name_row([each.declared.name for each in key], list(map(value_of, key)))
    value, name = value_of(column), column.declared.name
    if isinstance(value, bytes):
        advice = "fix that value, or `exclude` the column"
    elif column.type != BINARY and to_microseconds([value], column.type)[1]:
        advice = (
            f"set `types: {{{name}: varchar}}`, or accept the loss with `config: {{truncate_times: true}}`"
        )
    else:
        advice = f"fix that value, or set `types: {{{name}: varchar}}`"
    row = f"the row with {named}" if key else f"row {rows + index + 1:,} of the read"
    return DataError(f"{label}, column {name}, {row}: {unfit_problem(value, column.type)}; {advice}")
