"""Spells MySQL's binary JSON as the server prints it. MariaDB keeps JSON as text."""

from __future__ import annotations

import base64
import json
import struct
from decimal import Decimal

import numpy as np
from pymysql.constants import FIELD_TYPE

from airflow_nova.providers.mysql.binlog.spelling import decimal_text

_OBJECTS, _LARGE = (0, 1), (1, 3)
_LITERAL, _DOUBLE, _STRING, _OPAQUE = 4, 11, 12, 15
_LITERALS = ("null", "true", "false")
_INTEGERS = {5: "<h", 6: "<H", 7: "<i", 8: "<I", 9: "<q", 10: "<Q"}
_PLAIN_EXPONENTS = range(-15, 15)


def json_text(document: bytes) -> bytes:
    text = _value(document, document[0], 1) if document else "null"
    return text.encode(errors="surrogateescape")


def _value(data: bytes, kind: int, at: int) -> str:
    if kind == _LITERAL:
        return _LITERALS[data[at]]
    if kind in _INTEGERS:
        return str(struct.unpack_from(_INTEGERS[kind], data, at)[0])
    if kind == _DOUBLE:
        return _double(struct.unpack_from("<d", data, at)[0])
    if kind == _STRING:
        return _quoted(_counted(data, at))
    if kind == _OPAQUE:
        return _opaque(data[at], _counted(data, at + 1))
    return _container(data, kind, at)


def _container(data: bytes, kind: int, start: int) -> str:
    """A count and a size, an entry for each key, and an entry for each value. Offsets count from `start`."""
    width = 4 if kind in _LARGE else 2

    def number(at: int, size: int = width) -> int:
        return int.from_bytes(data[at : at + size], "little")

    count, at, keys, values = number(start), start + 2 * width, [], []
    for _ in range(count if kind in _OBJECTS else 0):
        key = start + number(at)
        keys.append(_quoted(data[key : key + number(at + width, 2)]))
        at += width + 2
    for _ in range(count):
        inner = data[at]
        is_inline = inner == _LITERAL or (inner in _INTEGERS and struct.calcsize(_INTEGERS[inner]) <= width)
        values.append(_value(data, inner, at + 1 if is_inline else start + number(at + 1)))
        at += 1 + width
    if kind in _OBJECTS:
        return "{" + ", ".join(f"{key}: {value}" for key, value in zip(keys, values, strict=True)) + "}"
    return f"[{', '.join(values)}]"


def _counted(data: bytes, at: int) -> bytes:
    """After a length with seven bits in each byte."""
    length, shift, has_more = 0, 0, True
    while has_more:
        length, has_more = length | (data[at] & 0x7F) << shift, data[at] > 0x7F
        at, shift = at + 1, shift + 7
    return data[at : at + length]


def _quoted(text: bytes) -> str:
    return json.dumps(text.decode(errors="surrogateescape"), ensure_ascii=False)


def _double(value: float) -> str:
    number = Decimal(repr(value)).normalize()
    if number.adjusted() not in _PLAIN_EXPONENTS and (abs(number) < 1 or value.is_integer()):
        return f"{number:e}".replace("e+", "e")
    return f"{number:f}.0" if value.is_integer() else f"{number:f}"


def _opaque(code: int, data: bytes) -> str:
    if code == FIELD_TYPE.NEWDECIMAL:
        text = decimal_text(np.frombuffer(data[2:], np.uint8)[None], data[0], data[1]).tobytes().decode()
        return f"{Decimal(text):f}"
    if code not in (FIELD_TYPE.DATE, FIELD_TYPE.TIME, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
        return _quoted(b"base64:type%d:%s" % (code, base64.encodebytes(data).rstrip()))
    packed = int.from_bytes(data, "little", signed=True)
    whole, microseconds = divmod(abs(packed), 2**24)
    after_hour = f"{whole >> 6 & 63:02}:{whole & 63:02}.{microseconds:06}"
    if code == FIELD_TYPE.TIME:
        return f'"{"-" * (packed < 0)}{whole >> 12:02}:{after_hour}"'
    year, month = divmod(whole >> 22, 13)
    date = f"{year:04}-{month:02}-{whole >> 17 & 31:02}"
    return f'"{date}"' if code == FIELD_TYPE.DATE else f'"{date} {whole >> 12 & 31:02}:{after_hour}"'
