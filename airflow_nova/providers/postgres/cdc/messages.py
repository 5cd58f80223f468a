"""Finds `pgoutput` messages and their fields in a buffer, for all of them at once."""

from __future__ import annotations

import secrets
import struct
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import DataError
from airflow_nova.providers.postgres.cdc.places import lsn_text
from airflow_nova.providers.postgres.copy_text import copy_binary
from airflow_nova.resources.names import quote_identifier

BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE = b"BCRIUDT"
NEW_ROW, TEXT_VALUE, UNCHANGED_VALUE = b"Ntu"
_COPY_HEADER_BYTES = 19
_COPY_TRAILER = b"\xff\xff"
# A row of COPY opens with its width (2 bytes), the marker's length (4), the marker, and the message's length.
_MARKER_AT, _MESSAGE_AT = 6, 18
_PADDING = bytes(_MESSAGE_AT)
_RARE_BYTE = 0xFB


class LoggedColumn(NamedTuple):
    name: str
    type_oid: int
    modifier: int
    is_identity: bool


class Field(NamedTuple):
    """One column of many rows."""

    kinds: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True)
class Messages:
    data: bytes
    """Goes on for some bytes past the last message."""
    starts: np.ndarray

    def numbers(self, kind: str, offsets: np.ndarray) -> np.ndarray:
        """The integers of numpy's type `kind` at these offsets, which need not be aligned."""
        count = len(self.data) - np.dtype(kind).itemsize + 1
        return np.ndarray((count,), kind, self.data, strides=(1,))[offsets].astype(np.int64)

    def bytes_at(self, offsets: np.ndarray) -> np.ndarray:
        return np.frombuffer(self.data, np.uint8)[offsets]

    def fields(self, rows: np.ndarray, width: int) -> list[Field]:
        """`rows` has the offset of each row's number of columns."""
        fields, offsets = [], rows + 2
        for _ in range(width):
            kinds = self.bytes_at(offsets)
            is_text = kinds == TEXT_VALUE
            starts = offsets + np.where(is_text, 5, 1)
            offsets = starts + self.numbers(">i4", offsets + 1) * is_text
            fields.append(Field(kinds, starts, offsets))
        return fields

    def texts(self, field: Field) -> pa.Array:
        """Sees the buffer as an array in which the values alternate with what lies between them."""
        count = len(field.starts)
        offsets = np.empty(2 * count + 2, np.int64)
        offsets[0], offsets[1:-1:2], offsets[2::2], offsets[-1] = 0, field.starts, field.ends, len(self.data)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        alternating = pa.Array.from_buffers(pa.large_string(), 2 * count + 1, buffers)
        return alternating.take(pa.array(np.arange(1, 2 * count, 2), mask=field.kinds != TEXT_VALUE))

    def relation(self, start: int) -> tuple[LoggedColumn, ...]:
        _, offset = self._name(start + 5)
        _, offset = self._name(offset)
        (width,) = struct.unpack_from(">xH", self.data, offset)
        columns, offset = [], offset + 3
        for _ in range(width):
            name, end = self._name(offset + 1)
            type_oid, modifier = struct.unpack_from(">Ii", self.data, end)
            columns.append(LoggedColumn(name, type_oid, modifier, bool(self.data[offset] & 1)))
            offset = end + 8
        return tuple(columns)

    def truncated(self, start: int) -> tuple[int, ...]:
        (count,) = struct.unpack_from(">I", self.data, start + 1)
        return struct.unpack_from(f">{count}I", self.data, start + 6)

    def _name(self, start: int) -> tuple[str, int]:
        end = self.data.index(0, start)
        return self.data[start:end].decode(), end + 1


def peek(cursor: Cursor, slot: str, publication: str, end: int) -> Generator[Messages]:
    """Reads the slot without moving it. Commits are left out: a begin has all that they say.

    A chunk that has several transactions ends between two of them. At least one comes, maybe empty.
    """
    # Each row's place follows from the length of the one before, which only a loop could walk.
    # A random marker in each lets them all be found at once.
    marker = int.from_bytes(bytes([_RARE_BYTE]) + secrets.token_bytes(7), signed=True)
    query = cursor.mogrify(
        "SELECT %s::int8, data FROM pg_logical_slot_peek_binary_changes("
        "%s, %s, NULL, 'proto_version', '1', 'publication_names', %s) WHERE get_byte(data, 0) <> %s",
        [str(marker), slot, lsn_text(end), quote_identifier(publication), COMMIT],
    )
    with closing(copy_binary(cursor, query.decode())) as chunks:
        yield from split_rows(chunks, marker)


def split_rows(chunks: Iterator[bytes], marker: int) -> Iterator[Messages]:
    held, first = b"", _COPY_HEADER_BYTES
    for chunk in chunks:
        messages, end = _whole_rows(b"".join([held, chunk, _PADDING]), first, marker)
        begins = np.flatnonzero(messages.bytes_at(messages.starts) == BEGIN)
        if len(begins) and begins[-1] > 0:
            end = int(messages.starts[begins[-1]]) - _MESSAGE_AT
            messages = Messages(messages.data, messages.starts[: begins[-1]])
        if len(messages.starts):
            held, first = messages.data[end : -len(_PADDING)], 0
            yield messages
        else:
            held = messages.data[: -len(_PADDING)]
    messages, end = _whole_rows(held + _PADDING, first, marker)
    if held[end:] != _COPY_TRAILER:
        raise DataError("the log of changes ended inside a message; run again")
    yield messages


def _whole_rows(data: bytes, first: int, marker: int) -> tuple[Messages, int]:
    """With the offset at which the last of them ends."""
    size = len(data) - len(_PADDING)
    buffer = Messages(data, np.empty(0, np.int64))
    candidates = np.flatnonzero(np.frombuffer(data, np.uint8, size) == _RARE_BYTE)
    starts = candidates[buffer.numbers(">i8", candidates) == marker] + (_MESSAGE_AT - _MARKER_AT)
    ends = starts + buffer.numbers(">i4", starts - 4)
    starts, ends = starts[ends <= size], np.append(first, ends[ends <= size])
    if not np.array_equal(starts - _MESSAGE_AT, ends[:-1]):
        raise DataError("the log of changes came in a form that Nova cannot read; run again")
    return Messages(data, starts), int(ends[-1])
