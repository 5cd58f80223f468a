"""Finds `pgoutput` messages and their fields in a buffer, for all of them at once."""

from __future__ import annotations

import struct
from collections.abc import Generator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from psycopg2.extensions import cursor as Cursor

from airflow_nova.providers.postgres.cdc.places import lsn_text
from airflow_nova.providers.postgres.copy_rows import Chunk, copy_rows
from airflow_nova.resources.names import quote_identifier

BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE = b"BCRIUDT"
NEW_ROW, TEXT_VALUE, UNCHANGED_VALUE = b"Ntu"
_MESSAGE_AT = 6
"""A row of COPY opens with its width and the message's length."""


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


class Messages(Chunk):
    @cached_property
    def starts(self) -> np.ndarray:
        return self.bounds[:-1] + _MESSAGE_AT

    def bytes_at(self, offsets: np.ndarray) -> np.ndarray:
        return self.values("u1", offsets)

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
        return self.spans(pa.large_string(), field.starts, field.ends, field.kinds == TEXT_VALUE)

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
    query = cursor.mogrify(
        "SELECT data FROM pg_logical_slot_peek_binary_changes("
        "%s, %s, NULL, 'proto_version', '1', 'publication_names', %s) WHERE get_byte(data, 0) <> %s",
        [slot, lsn_text(end), quote_identifier(publication), COMMIT],
    )
    held = Messages.joined()
    with closing(copy_rows(cursor, query.decode())) as chunks:
        for chunk in chunks:
            both = Messages.joined(held, chunk)
            begins = np.flatnonzero(both.bytes_at(both.starts) == BEGIN)
            cut = begins[-1] if len(begins) and begins[-1] > 0 else len(both.starts)
            held = Messages(both.data, both.bounds[cut:])
            yield Messages(both.data, both.bounds[: cut + 1])
    yield held
