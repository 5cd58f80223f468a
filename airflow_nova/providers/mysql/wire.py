"""The replies that are too long for the driver, which runs Python for every value.

This is the only reader of the driver's socket. A session whose reply was not read to its end must be closed.
"""

from __future__ import annotations

import io
import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pymysql.connections import Connection as Session
from pymysql.constants import COMMAND
from pymysql.err import raise_mysql_exception

from airflow_nova.providers.mysql.buffers import Buffer, Numbers

CHUNK_BYTES = 2 * 2**20
_HEADER = 4
_LONGEST_PACKET = 2**24 - 1
_END, _ERROR = 0xFE, 0xFF
_NULL = 251
_LENGTH_SIZES = {252: 2, 253: 3, 254: 8}
_MARK_SIZE = 5
_NEVER_IN_TEXT = 0xF8
_MAY_BE_LAST = re.compile(rb"\x00.(?:\xfe....\Z|\xff..#)", re.DOTALL)
_LONGEST_ERROR = 1024


def packets(session: Session, command: int, argument: bytes) -> Iterator[bytes]:
    """The reply to a command, up to its end."""
    driver: Any = session
    driver._execute_command(command, argument)
    while _has_content(packet := _read_packet(driver, io.BytesIO())):
        yield packet


def select(session: Session, expressions: Sequence[str], rest: str) -> Iterator[list[pa.Array]]:
    """Batches of `SELECT expressions rest`: for each expression, its values as the server spells them."""
    # Each row opens with a mark, by which all of a chunk's rows are found at once.
    mark = bytes([_NEVER_IN_TEXT]) + secrets.token_bytes(_MARK_SIZE - 1)
    sql = f"SELECT X'{mark.hex()}', {', '.join(expressions)} {rest}"
    for _column_definition in packets(session, COMMAND.COM_QUERY, sql.encode()):
        pass
    space, size = memoryview(bytearray(CHUNK_BYTES)), 0
    while True:
        chunk = space[: _fill(session, space, size)]
        starts, end = _whole_rows(chunk, mark)
        # What follows is a row that the chunk cuts, a row of several packets, the end or an error.
        unread = io.BytesIO(chunk[end:])
        following = _read_packet(session, unread)
        if has_more := _has_content(following):
            starts = np.append(starts, end)
        if len(starts):
            yield _columns(Buffer([chunk[:end], following]), starts + 1 + _MARK_SIZE, len(expressions))
        if not has_more:
            return
        size = unread.readinto(space)


def _fill(driver: Any, space: memoryview, size: int) -> int:
    """Stops early where the reply may have ended. A lost session is left for the next read to report."""
    while size < len(space) and not _MAY_BE_LAST.search(space[max(size - _LONGEST_ERROR, 0) : size]):
        try:
            data = driver._rfile.read1(len(space) - size)
        except OSError:
            break
        if not data:
            break
        space[size : size + len(data)] = data
        size += len(data)
    return size


def _whole_rows(chunk: memoryview, mark: bytes) -> tuple[Numbers, int]:
    """Where the leading rows' contents start, and where the last ends. Their lengths must chain exactly."""
    buffer, before_mark = Buffer([chunk]), _HEADER + 1
    heads = np.flatnonzero(buffer.bytes[before_mark : len(chunk)] == _NEVER_IN_TEXT)
    heads = heads[buffer.little(heads + before_mark, _MARK_SIZE) == int.from_bytes(mark, "little")]
    ends = np.append(0, heads + _HEADER + buffer.little(heads, 3))
    is_sound = (heads == ends[:-1]) & (ends[1:] <= len(chunk))
    count = np.append(is_sound, False).argmin()
    return heads[:count] + _HEADER, int(ends[count])


def _read_packet(driver: Any, unread: io.BytesIO) -> bytes:
    def read(size: int) -> bytes:
        data = unread.read(size)
        return data if len(data) == size else data + driver._read_bytes(size - len(data))

    pieces = [read(int.from_bytes(read(_HEADER)[:3], "little"))]
    while len(pieces[-1]) == _LONGEST_PACKET:
        pieces.append(read(int.from_bytes(read(_HEADER)[:3], "little")))
    return b"".join(pieces)


def _has_content(packet: bytes) -> bool:
    if packet[0] == _ERROR:
        raise_mysql_exception(packet)
    return packet[0] != _END


def _columns(buffer: Buffer, at: Numbers, count: int) -> list[pa.Array]:
    columns = []
    for _ in range(count):
        first, begins, is_null = buffer.bytes[at], at + 1, None
        lengths = first.astype(np.int64)
        if first.max() >= _NULL:
            is_null = first == _NULL
            lengths[is_null] = 0
            for sign, size in _LENGTH_SIZES.items():
                long = np.flatnonzero(first == sign)
                lengths[long] = buffer.little(begins[long], size)
                begins[long] += size
        at = begins + lengths
        columns.append(buffer.cut(begins, at, is_null))
    return columns
