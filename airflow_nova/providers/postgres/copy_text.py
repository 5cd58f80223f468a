"""Streams a query's rows as COPY's text or CSV, and parses them a chunk at a time."""

from __future__ import annotations

import io
import queue
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import psycopg2
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

from airflow_nova.providers.postgres.columns import Column
from airflow_nova.providers.text_values import Unfit, decode, polars_type

CHUNK_BYTES = 4 * 2**20
# Opens every chunk, so that the parser takes no value for a byte order mark or a compressed file's magic.
_FIRST_LINE = b"-\n"
_ESCAPES = {r"\\": "\\", r"\b": "\b", r"\f": "\f", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\v": "\v"}
_CSV = r"(FORMAT csv, DELIMITER E'\t')"
_QUOTE = b'"'


class UnfitValue(Exception):
    def __init__(self, column: Column, row: int, text: str) -> None:
        self.column, self.row, self.text = column, row, text


class _Chunks(io.RawIOBase):
    """Sits behind a buffer, so that no Python runs for each row that the driver writes."""

    def __init__(self) -> None:
        self.ready: queue.Queue[bytes | Exception | None] = queue.Queue(maxsize=1)
        self.is_wanted = True

    def next(self) -> bytes | Exception | None:
        """In short waits: once polars is imported, Ctrl-C no longer ends a long one."""
        while True:
            with suppress(queue.Empty):
                return self.ready.get(timeout=0.2)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if not self.is_wanted:
            raise InterruptedError
        self._take(data)
        return len(data)

    def _take(self, data: Any) -> None:
        self.ready.put(bytes(data))


class _Lines(_Chunks):
    def __init__(self, is_csv: bool) -> None:
        super().__init__()
        self._held = [_FIRST_LINE]
        self._is_csv, self._quotes = is_csv, 0

    def _take(self, data: Any) -> None:
        if self._is_csv:
            self._quotes += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(_QUOTE)))
        # A newline inside a value is escaped, or in CSV comes after an odd number of quotes.
        if data[-1:] == b"\n" and self._quotes % 2 == 0:
            self.ready.put(b"".join([*self._held, data]))
            self._held = [_FIRST_LINE]
        else:
            self._held.append(bytes(data))


def prefers_csv(columns: Sequence[Column]) -> bool:
    """Quotes cost far less to undo than escapes, but CSV costs the server a little more for each value."""
    return any(column.is_free_text for column in columns)


def copy_chunks(cursor: Cursor, query: str, is_csv: bool = False) -> Generator[bytes]:
    """Yields whole rows, and when the query fails, every row before the error."""
    return _copy(cursor, f"COPY ({query}) TO STDOUT {_CSV if is_csv else ''}", _Lines(is_csv))


def copy_binary(cursor: Cursor, query: str) -> Generator[bytes]:
    """A chunk may end inside a row."""
    return _copy(cursor, f"COPY ({query}) TO STDOUT (FORMAT binary)", _Chunks())


def _copy(cursor: Cursor, statement: str, chunks: _Chunks) -> Generator[bytes]:
    def copy() -> None:
        try:
            with io.BufferedWriter(chunks, CHUNK_BYTES) as buffer:
                cursor.copy_expert(statement, buffer)
        except Exception as error:
            chunks.ready.put(error)
        else:
            chunks.ready.put(None)

    # On its own thread, the server keeps working while a chunk is parsed and written.
    threading.Thread(target=copy, daemon=True).start()
    item: bytes | Exception | None = b""
    try:
        while isinstance(item := chunks.next(), bytes):
            yield item
    finally:
        if isinstance(item, bytes):
            chunks.is_wanted = False
            with suppress(psycopg2.Error):
                cursor.connection.cancel()
            while isinstance(chunks.ready.get(), bytes):
                pass
    if item is not None:
        raise item


def parse_chunk(chunk: bytes, columns: Sequence[Column]) -> pa.RecordBatch:
    is_csv = prefers_csv(columns)
    try:
        types = [polars_type(c.type) if c.is_plain_number else pl.String() for c in columns]
        frame = _split(chunk, types, is_csv)
    except pl.exceptions.ComputeError:  # Such as NaN for a decimal. The slower way finds which value it is.
        frame = _split(chunk, [pl.Int32() if _is_days(c) else pl.String() for c in columns], is_csv)
    has_escapes = not is_csv and b"\\" in chunk
    arrays = []
    for column, values in zip(columns, frame.rechunk(), strict=True):
        if values.dtype != pl.String:
            arrays.append(values.to_arrow().view(column.type))
            continue
        text = _unescape(values) if has_escapes else values
        try:
            arrays.append(decode(text, column.type))
        except Unfit as unfit:
            raise UnfitValue(column, unfit.index, text[unfit.index]) from None
    return pa.RecordBatch.from_arrays(arrays, names=[column.name for column in columns])


def _is_days(column: Column) -> bool:
    return column.is_plain_number and pa.types.is_date(column.type)


def _split(chunk: bytes, types: Sequence[pl.DataType], is_csv: bool) -> pl.DataFrame:
    return pl.read_csv(
        chunk,
        schema={str(position): kind for position, kind in enumerate(types)},
        has_header=False,
        skip_rows=1,
        separator="\t",
        quote_char='"' if is_csv and _QUOTE in chunk else None,
        null_values=None if is_csv else r"\N",
        empty_string_is_null=is_csv,
    )


def _unescape(text: pl.Series) -> pl.Series:
    if not text.str.contains("\\", literal=True).any():
        return text
    return text.str.replace_many(list(_ESCAPES), list(_ESCAPES.values()))
