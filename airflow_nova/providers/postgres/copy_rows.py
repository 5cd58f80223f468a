"""Streams a query's rows in COPY's binary form, and finds values in many of them at once."""

from __future__ import annotations

import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Self

import numpy as np
import psycopg2
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

CHUNK_BYTES = 2 * 2**20
MICROSECONDS_TO_2000 = 946_684_800_000_000
"""Postgres counts time from 2000, and Arrow from 1970."""
_HEADER_BYTES = 19
_TRAILER = b"\xff\xff"
_PADDING = bytes(64)


@dataclass(frozen=True)
class Chunk:
    data: bytes | bytearray
    """Is padded at both ends, so that a read may reach past a value, and the excess then be ignored."""
    bounds: np.ndarray
    """Where each row starts, and where the last one ends."""

    @classmethod
    def joined(cls, *chunks: Chunk) -> Self:
        pieces = [memoryview(each.data)[each.bounds[0] : each.bounds[-1]] for each in chunks]
        bounds = np.concatenate([[len(_PADDING)], *(np.diff(each.bounds) for each in chunks)]).cumsum()
        return cls(b"".join([_PADDING, *pieces, _PADDING]), bounds)

    def values(self, kind: str, offsets: np.ndarray) -> np.ndarray:
        """Those of numpy's type `kind` at these offsets, which need not be aligned."""
        count = len(self.data) - np.dtype(kind).itemsize + 1
        return np.ndarray((count,), kind, self.data, strides=(1,))[offsets]

    def numbers(self, kind: str, offsets: np.ndarray) -> np.ndarray:
        return self.values(kind, offsets).astype(np.int64)

    def spans(
        self, kind: pa.DataType, starts: np.ndarray, ends: np.ndarray, is_given: np.ndarray
    ) -> pa.Array:
        """Sees the data as an array in which the values alternate with what lies between them."""
        count = len(starts)
        offsets = np.empty(2 * count + 1, np.int64)
        offsets[0], offsets[1::2], offsets[2::2] = 0, starts, ends
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        places = as_arrow(pa.int64(), np.arange(1, 2 * count, 2), is_given)
        return pa.Array.from_buffers(kind, 2 * count, buffers).take(places)


def as_arrow(kind: pa.DataType, values: np.ndarray, is_given: np.ndarray) -> pa.Array:
    """`values` are laid out as `kind` has them."""
    validity = None if is_given.all() else pa.py_buffer(np.packbits(is_given, bitorder="little"))
    return pa.Array.from_buffers(kind, len(is_given), [validity, pa.py_buffer(values)])


def copy_rows(cursor: Cursor, query: str) -> Generator[Chunk]:
    """When the query fails, it first yields every row before the error."""
    copy, header = _Copy(cursor, f"COPY ({query}) TO STDOUT (FORMAT binary)"), _HEADER_BYTES
    try:
        while chunk := copy.next():
            # Postgres sends each row as one message, its header with the first, and then a trailer.
            bounds = chunk.bounds
            bounds[0] += header
            header = 0
            if chunk.data[bounds[-2] : bounds[-1]] == _TRAILER:
                bounds = bounds[:-1]
            if len(bounds) > 1:
                yield Chunk(chunk.data, bounds)
    finally:
        copy.stop()


class _Copy:
    """On its own thread, so that the server keeps working while a chunk is decoded and written."""

    def __init__(self, cursor: Cursor, statement: str) -> None:
        self._cursor = cursor
        self._ready: queue.Queue[Chunk | Exception | None] = queue.Queue(maxsize=1)
        self._is_wanted, self._has_ended = True, False
        threading.Thread(target=self._run, args=[statement], daemon=True).start()

    def next(self) -> Chunk | None:
        item = self._wait()
        if isinstance(item, Exception):
            raise item
        return item

    def stop(self) -> None:
        if not self._has_ended:
            self._is_wanted = False
            with suppress(psycopg2.Error):
                self._cursor.connection.cancel()
        while not self._has_ended:
            self._wait()

    def _wait(self) -> Chunk | Exception | None:
        """In short turns: once polars is imported, Ctrl-C no longer ends a long wait."""
        while True:
            with suppress(queue.Empty):
                item = self._ready.get(timeout=0.2)
                self._has_ended = not isinstance(item, Chunk)
                return item

    def _run(self, statement: str) -> None:
        ending, gatherer = None, self._gather()
        next(gatherer)
        try:
            with closing(gatherer):
                self._cursor.copy_expert(statement, SimpleNamespace(write=gatherer.send))
        except Exception as error:
            ending = error
        self._ready.put(ending)

    def _gather(self) -> Generator[None, bytes]:
        """Is sent each message. That costs far less than a call would."""
        message = yield
        while self._is_wanted:
            data, size = bytearray(_PADDING), len(_PADDING)
            bounds = [size]
            try:
                while True:
                    data += message
                    bounds.append(size := len(data))
                    message = yield
                    if size + len(message) > CHUNK_BYTES:
                        break
            finally:
                data += _PADDING
                self._ready.put(Chunk(data, np.fromiter(bounds, np.int64, len(bounds))))
        raise InterruptedError
