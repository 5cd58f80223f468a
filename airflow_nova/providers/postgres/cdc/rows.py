"""Turns one table's inserts, updates and deletes into a batch, a column at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.change_log import COMMITTED_AT, OP, POSITION, UNCHANGED
from airflow_nova.providers.postgres.cdc.messages import (
    DELETE,
    INSERT,
    NEW_ROW,
    TEXT_VALUE,
    UNCHANGED_VALUE,
    UPDATE,
    Field,
    Messages,
)
from airflow_nova.providers.postgres.columns import TEXT, Column
from airflow_nova.providers.text_values import Unfit, decode, name_row, polars_type, unfit_problem

_OPS = pa.array(["insert", "update", "delete"], TEXT)
_INSERTED, _UPDATED, _DELETED = range(3)
_PLAIN_NUMBERS = ("int2", "int4", "int8", "oid", "float4", "float8", "numeric", "date")
_ROW_AT = 6
"""After a message's kind, the table's oid, and the kind of its first row."""


@dataclass(frozen=True)
class Layout:
    """A table's columns as the log has them at some point."""

    table: str
    """For messages."""
    width: int
    columns: Mapping[int, Column]
    """Those to load, by their place in a logged row."""
    key: Mapping[int, str]
    money_scale: int

    def batch(
        self, messages: Messages, starts: np.ndarray, positions: pa.Array, committed_at: np.ndarray
    ) -> pa.RecordBatch:
        """`positions` and `committed_at` have a value for each message in `starts`."""
        fields, ops, sources = self._rows(messages, starts)
        arrays, unchanged = {}, {}
        is_plain_insert = messages.bytes_at(starts)[sources] == INSERT
        for place, column in self.columns.items():
            text = pl.Series(messages.texts(fields[place]))
            try:
                arrays[column.name] = _values(text, column, self.money_scale)
            except Unfit as unfit:
                problem = unfit_problem(text[unfit.index], column.type)
                way_out = f"load the column as text with `types: {{{column.name}: varchar}}`"
                raise self._error(messages, fields, column, unfit.index, problem, way_out) from None
            is_unchanged = fields[place].kinds == UNCHANGED_VALUE
            if (is_unknown := is_unchanged & is_plain_insert).any():
                problem = "the row came to meet `where`, and the log leaves out this large value"
                way_out = "set the table's REPLICA IDENTITY to FULL"
                raise self._error(messages, fields, column, int(is_unknown.argmax()), problem, way_out)
            if is_unchanged.any():
                unchanged[UNCHANGED + column.name] = pa.array(is_unchanged)
        arrays[OP] = _OPS.take(ops)
        arrays[POSITION] = positions.take(sources)
        arrays[COMMITTED_AT] = pa.array(committed_at[sources], pa.timestamp("us", "UTC"))
        return pa.record_batch(arrays | unchanged)

    def _rows(self, messages: Messages, starts: np.ndarray) -> tuple[list[Field], np.ndarray, np.ndarray]:
        """The fields of the rows that come out, and for each row its operation and its message's index."""
        kinds = messages.bytes_at(starts)
        ops = np.select([kinds == INSERT, kinds == DELETE], [_INSERTED, _DELETED], _UPDATED)
        fields = messages.fields(starts + _ROW_AT, self.width)
        paired = np.flatnonzero((kinds == UPDATE) & (messages.bytes_at(starts + _ROW_AT - 1) != NEW_ROW))
        if not len(paired):
            return fields, ops, np.arange(len(starts))

        # These updates have the old row first. It may hold a large value that the new row leaves out.
        old = [_at(field, paired) for field in fields]
        new = list(map(_filled, messages.fields(old[-1].ends + 1, self.width), old))
        has_moved = np.zeros(len(paired), bool)
        for place in self.key:
            before, after = pl.Series(messages.texts(old[place])), pl.Series(messages.texts(new[place]))
            has_moved |= before.ne_missing(after).to_numpy()

        counts = np.ones(len(starts), np.int64)
        counts[paired[has_moved]] = 2
        sources, new_at = np.repeat(np.arange(len(starts)), counts), np.cumsum(counts)[paired] - 1
        ops, fields = ops[sources], [_at(field, sources) for field in fields]
        ops[new_at[has_moved] - 1], ops[new_at[has_moved]] = _DELETED, _INSERTED
        for field, values in zip(fields, new, strict=True):
            field.kinds[new_at], field.starts[new_at], field.ends[new_at] = values
        return fields, ops, sources

    def _error(
        self,
        messages: Messages,
        fields: Sequence[Field],
        column: Column,
        row: int,
        problem: str,
        way_out: str,
    ) -> DataError:
        values = [messages.texts(fields[place])[row].as_py() for place in self.key]
        name = name_row(list(self.key.values()), values) or "without a key"
        return DataError(
            f"{self.table}, column {column.name}, row {name}: {problem}; {way_out}, "
            "or mend the row, and load the table again with `--reload`"
        )


def spell_positions(lsns: np.ndarray) -> pa.Array:
    """As `00000000/016B3748`, which Postgres reads as a `pg_lsn` and which sorts as text."""
    digits = np.frombuffer(lsns.astype(">u8").tobytes().hex().upper().encode(), np.uint8).reshape(-1, 16)
    spelt = np.insert(digits, 8, ord("/"), axis=1)
    offsets = np.arange(len(lsns) + 1, dtype=np.int64) * spelt.shape[1]
    return pa.Array.from_buffers(
        TEXT, len(lsns), [None, pa.py_buffer(offsets), pa.py_buffer(spelt.tobytes())]
    )


def _at(field: Field, rows: np.ndarray) -> Field:
    return Field(*(values[rows] for values in field))


def _filled(new: Field, old: Field) -> Field:
    is_known = (new.kinds == UNCHANGED_VALUE) & (old.kinds == TEXT_VALUE)
    return Field(*(np.where(is_known, before, after) for before, after in zip(old, new, strict=True)))


def _values(text: pl.Series, column: Column, money_scale: int) -> pa.Array:
    """A read has the server make the casts that are made here."""
    if column.cast == "money":
        text = _amounts(text, money_scale)
    elif column.cast == "float":
        exponents = text.filter(text.str.contains("e", literal=True)).unique()
        text = text.replace(
            exponents, pl.Series([f"{Decimal(each):f}" for each in exponents], dtype=pl.String)
        )
    elif column.binary_form in _PLAIN_NUMBERS and (values := _plain_numbers(text, column.type)) is not None:
        return values
    return decode(text, column.type)


def _plain_numbers(text: pl.Series, kind: pa.DataType) -> pa.Array | None:
    """None if one needs the careful way, as a date before Christ does."""
    try:
        if pa.types.is_decimal(kind):
            return text.cast(polars_type(kind)).to_arrow().view(kind)
        return pc.cast(text.to_arrow(), kind)
    except (pl.exceptions.InvalidOperationError, pa.ArrowInvalid):
        return None


def _amounts(text: pl.Series, scale: int) -> pl.Series:
    """Sessions print money in the C locale, as `-$1,234.50`, with two decimals whatever the currency has."""
    text = text.str.replace_all(r"(\d)[,.](\d)", "${1}${2}").str.replace_all('"', "")
    text = text.str.replace_all(r"\$", "0" * scale)
    if scale:
        text = text.str.replace_all(rf"(\d{{{scale}}})\b", ".${1}")
    return text.str.replace_all(r"(^|[-{,])0+(\d)", "${1}${2}")
