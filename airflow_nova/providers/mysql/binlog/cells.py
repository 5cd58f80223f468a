"""Decodes one column of many logged rows at once, into numbers or into the text that a query would give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.mysql.binlog.charsets import Charsets
from airflow_nova.providers.mysql.binlog.json_text import json_text
from airflow_nova.providers.mysql.binlog.spelling import decimal_text, spelt
from airflow_nova.providers.mysql.binlog.table_maps import Cell
from airflow_nova.providers.mysql.buffers import Buffer, Numbers, from_matrix, to_arrow

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_UUID_DASHES = [8, 12, 16, 20]


class Spans(NamedTuple):
    begins: Numbers
    ends: Numbers
    is_null: Numbers


def decode(buffer: Buffer, spans: Spans, cell: Cell, charsets: Charsets) -> pa.Array:
    at, _, is_null = spans
    match cell.type:
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint":
            values, spare_bits = buffer.little(at, cell.size), 64 - 8 * cell.size
            return to_arrow(
                values.view(np.uint64) if cell.is_unsigned else values << spare_bits >> spare_bits, is_null
            )
        case "year":
            values = buffer.little(at, 1)
            return to_arrow(np.where(values, values + 1900, 0), is_null)
        case "bit":
            return to_arrow(buffer.big(at, cell.size).view(np.uint64), is_null)
        case "float" | "double":
            return to_arrow(
                buffer.little(at, cell.size).astype(f"i{cell.size}").view(f"f{cell.size}"), is_null
            )
        case "decimal":
            return from_matrix(
                decimal_text(buffer.matrix(at, cell.size), cell.precision, cell.scale), is_null
            )
        case "date":
            values = buffer.little(at, 3)
            return from_matrix(spelt(*_date(values >> 9, values >> 5 & 15, values & 31)), is_null)
        case "datetime" | "timestamp":
            return from_matrix(_moments(buffer, at, cell), is_null)
        case "time":
            text = from_matrix(_durations(buffer, at, cell), is_null)
            return pc.replace_substring_regex(text, r"^(?:\+|(-))0?(\d\d)", r"\1\2")
        case "enum" | "set":
            labels = charsets.to_utf8(pa.array(cell.labels, pa.large_binary()), cell.charset or "binary")
            return _labelled(to_arrow(buffer.little(at, cell.size), is_null), cell.type, labels.to_pylist())
        case "binary":
            return from_matrix(_padded(buffer, spans, cell.size), is_null)
        case "uuid":
            values = _padded(buffer, spans, cell.size)
            digits = _HEX[np.stack([values >> 4, values & 15], axis=2).reshape(len(at), -1)]
            return from_matrix(np.insert(digits, _UUID_DASHES, ord("-"), axis=1), is_null)
        case "inet4" | "inet6":
            return charsets.spell(from_matrix(_padded(buffer, spans, cell.size), is_null), cell.type)
        case "json":
            documents = buffer.cut(*spans).to_pylist()
            return pa.array(
                [None if each is None else json_text(each) for each in documents], pa.large_binary()
            )
    return charsets.to_utf8(buffer.cut(*spans), cell.charset or "binary")


def _padded(buffer: Buffer, spans: Spans, size: int) -> Numbers:
    """The log leaves out the zeros at the end of a fixed-length value."""
    return buffer.matrix(spans.begins, size) * (np.arange(size) < (spans.ends - spans.begins)[:, None])


def _labelled(numbers: pa.Array, kind: str, labels: Sequence[bytes]) -> pa.Array:
    if kind == "enum":  # 0 stands for a value that was not in the list.
        return pa.array([b"", *labels], pa.large_binary()).take(numbers)
    encoded = numbers.dictionary_encode()
    sets = [
        b",".join(label for bit, label in enumerate(labels) if mask >> bit & 1)
        for mask in encoded.dictionary.to_pylist()
    ]
    return pa.array(sets, pa.large_binary()).take(encoded.indices)


def _moments(buffer: Buffer, at: Numbers, cell: Cell) -> Numbers:
    fraction_size = (cell.scale + 1) // 2
    whole_size = cell.size - fraction_size
    whole = buffer.big(at, whole_size)
    fraction = buffer.big(at + whole_size, fraction_size) if fraction_size else np.zeros_like(whole)
    if cell.type == "datetime":
        year, month = np.divmod(whole >> 22 & 0x1FFFF, 13)
        date = _date(year, month, whole >> 17 & 31)
        clock = (whole >> 12 & 31, whole >> 6 & 63, whole & 63)
    else:
        days, seconds = np.divmod(whole, 86_400)
        months = days.astype("M8[D]").astype("M8[M]")
        year, month = np.divmod(months.view(np.int64), 12)
        day = days - months.astype("M8[D]").view(np.int64)
        is_real = (whole | fraction) > 0  # Else it is the zero date.
        date = _date((year + 1970) * is_real, (month + 1) * is_real, (day + 1) * is_real)
        clock = (seconds // 3600, seconds // 60 % 60, seconds % 60)
    hour, minute, second = clock
    return spelt(*date, " ", (hour, 2), ":", (minute, 2), ":", (second, 2), *_fraction(fraction, cell.scale))


def _durations(buffer: Buffer, at: Numbers, cell: Cell) -> Numbers:
    signed = buffer.big(at, cell.size) - 2 ** (8 * cell.size - 1)
    whole, fraction = np.divmod(abs(signed), 256 ** (cell.size - 3))
    clock = ((whole >> 12, 3), ":", (whole >> 6 & 63, 2), ":", (whole & 63, 2))
    text = spelt("+", *clock, *_fraction(fraction, cell.scale))
    text[signed < 0, 0] = ord("-")
    return text


def _date(year: Numbers, month: Numbers, day: Numbers) -> list[str | tuple[Numbers, int]]:
    return [(year, 4), "-", (month, 2), "-", (day, 2)]


def _fraction(stored: Numbers, digits: int) -> list[str | tuple[Numbers, int]]:
    """Each stored byte holds two digits."""
    return [".", (stored // 10 ** (digits % 2), digits)] if digits else []
