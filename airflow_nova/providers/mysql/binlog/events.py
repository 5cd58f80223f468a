"""Asks for the log as a replica does, and unwraps its events."""

from __future__ import annotations

import io
import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum

import pyarrow as pa
from pymysql.connections import Connection as Session
from pymysql.constants import COMMAND

from airflow_nova.errors import DataError
from airflow_nova.providers.mysql import wire
from airflow_nova.providers.mysql.binlog.fields import Fields
from airflow_nova.providers.mysql.binlog.places import Place

_HEADER = struct.Struct("<IBIIIH")
_DUMP = struct.Struct("<IHI")
_STOP_AT_THE_END = 1
_CRC_SIZE = 4
_UNCOMPRESSED = b"\xfc\xff\x00"
_COMPRESSION_FIELD = 2
OFFSET_LIMIT = 2**32

RawEvent = tuple[int, int, int, bytes]
"""Its kind, its time in seconds since 1970, its flags and its body."""


class Kind(IntEnum):
    QUERY = 2
    ROTATE = 4
    FORMAT = 15
    LOAD_DATA = 18
    TABLE_MAP = 19
    INCIDENT = 26
    XA_PREPARE = 38
    PAYLOAD = 40
    COMPRESSED_QUERY = 165


_FRAMING = frozenset({Kind.ROTATE, Kind.FORMAT, Kind.PAYLOAD})


class Dump:
    """Uses the session up. While an event is being handled, `start` is its offset in `file`."""

    def __init__(self, session: Session, server_id: int, place: Place) -> None:
        self.file, self.start, self._end, self._stamp = place.file, place.offset, place.offset, ""
        # The first says that checksums are understood, under both of its names. The second asks for GTIDs.
        session.query(
            "SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', "
            "@mariadb_slave_capability = 4"
        )
        request = _DUMP.pack(place.offset, _STOP_AT_THE_END, server_id) + place.file.encode()
        self._packets = wire.packets(session, COMMAND.COM_BINLOG_DUMP, request)

    @property
    def place(self) -> Place:
        """Before the event being handled, or after the last."""
        return Place(self.file, self.start, self._stamp)

    def events(self, until: Place) -> Iterator[RawEvent]:
        crc_size = 0
        for packet in self._packets:
            time, kind, server, size, end, flags = _HEADER.unpack_from(packet, 1)
            if kind == Kind.FORMAT:
                crc_size = _CRC_SIZE if packet[-_CRC_SIZE - 1] else 0
            elif crc_size and zlib.crc32(packet[1:-_CRC_SIZE]) != int.from_bytes(
                packet[-_CRC_SIZE:], "little"
            ):
                raise DataError(f"{self.file} is corrupt after byte {self._end}; load again with --reload")
            body = packet[1 + _HEADER.size : len(packet) - crc_size]
            # The server makes up events that are in no file. They end at 0. A real offset may wrap around.
            if end:
                self._end += (end - self._end) % OFFSET_LIMIT
                self.start = self._end - size
            if kind not in _FRAMING:
                yield kind, time, flags, body
            elif kind == Kind.PAYLOAD:
                yield from unwrap(body)
            elif kind == Kind.FORMAT:
                self._stamp = f"{server}-{time}"
            elif not end:  # Before every file, also after one that a crash cut short.
                self.file, self._end, self._stamp = body[8:].decode(), int.from_bytes(body[:8], "little"), ""
            self.start = self._end
            if self._end >= until.offset and self.file == until.file and self._stamp:
                return


def unwrap(payload: bytes) -> Iterator[RawEvent]:
    """The events of a transaction that MySQL compressed."""
    fields, header = Fields(payload), {}
    while name := fields.packed():
        header[name] = fields.string()
    stream = pa.BufferReader(memoryview(payload)[fields.at :])
    if header.get(_COMPRESSION_FIELD, _UNCOMPRESSED) != _UNCOMPRESSED:
        stream = pa.CompressedInputStream(stream, "zstd")
    events = io.BufferedReader(stream)
    while head := events.read(_HEADER.size):
        time, kind, _, size, _, flags = _HEADER.unpack(head)
        yield kind, time, flags, events.read(size - _HEADER.size)


def inflate(data: bytes) -> bytes:
    """What MariaDB compressed. The first byte says how many more give the length."""
    return zlib.decompress(data[1 + (data[0] & 7) :])
