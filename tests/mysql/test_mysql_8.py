"""What only MySQL 8 writes. No such server is at hand, so these bytes are built from its formats."""

import json
import struct
import zlib

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.providers.mysql import wire
from airflow_nova.providers.mysql.binlog import events
from airflow_nova.providers.mysql.binlog.json_text import json_text
from tests.mysql.reading import Follow

HEADER = struct.Struct("<IBIIIH")
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.text()
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


def encoded(value, width):
    """Its type and its bytes."""
    if value is None or isinstance(value, bool):
        return 4, bytes([{None: 0, True: 1, False: 2}[value]])
    if isinstance(value, int):
        for kind, size in ((5, 2), (7, 4), (9, 8)):
            if -(256**size) // 2 <= value < 256**size:
                return kind + (value >= 0), value.to_bytes(size, "little", signed=value < 0)
    if isinstance(value, str):
        high, low = divmod(len(value.encode()), 128)
        return 12, bytes([low + 128, high] if high else [low]) + value.encode()
    keys = [key.encode() for key in value] if isinstance(value, dict) else []
    start = 2 * width + len(keys) * (width + 2) + len(value) * (width + 1)
    entries = tail = b""
    for key in keys:
        entries += (start + len(tail)).to_bytes(width, "little") + len(key).to_bytes(2, "little")
        tail += key
    for each in value.values() if keys else value:
        kind, data = encoded(each, width)
        if 4 <= kind <= 8 and len(data) <= width:
            entries += bytes([kind]) + data.ljust(width, b"\0")
        else:
            entries += bytes([kind]) + (start + len(tail)).to_bytes(width, "little")
            tail += data
    sizes = len(value).to_bytes(width, "little") + (start + len(tail)).to_bytes(width, "little")
    return 2 * isinstance(value, list) + (width == 4), sizes + entries + tail


@settings(max_examples=50)
@given(DOCUMENTS | st.just("x" * 200), st.sampled_from([2, 4]))
def test_binary_json(document, width):
    kind, data = encoded(document, width)
    assert json_text(bytes([kind]) + data).decode() == json.dumps(document, ensure_ascii=False)


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (b"", "null"),
        (b"\x0f\xf6\x05\x05\x02\x80\x01\x32", "1.50"),
        (b"\x0f\x0a\x08" + struct.pack("<q", (2015 * 13 + 1 << 5 | 15) << 41), '"2015-01-15"'),
        (b"\x0f\x0b\x08" + struct.pack("<q", -(100 << 36 | 5)), '"-100:00:00.000005"'),
        (b"\x0f\x0f\x02\xca\xfe", '"base64:type15:yv4="'),
    ],
)
def test_json_values_of_sql_types(stored, text):
    assert json_text(stored).decode() == text


def test_json_doubles_are_spelt_as_the_server_spells_them(mysql):
    doubles = [0.0, -1.5, 100.0, 1e14, 1e15, 1234567890123456.5, 1.5e300, 1e-7, 1e-15, 1e-16]
    [spelt] = mysql.execute(f"SELECT {', '.join(['concat(%s)'] * len(doubles))}", doubles)
    for double, text in zip(doubles, spelt, strict=True):
        expected = text if {".", "e"} & set(text) else f"{text}.0"
        assert json_text(b"\x0b" + struct.pack("<d", double)).decode() == expected


def test_a_compressed_transaction():
    inner = [(19, 5, 0, b"map"), (30, 6, 1, b"rows" * 50_000)]
    plain = b"".join(
        HEADER.pack(time, kind, 1, 19 + len(body), 0, flags) + body for kind, time, flags, body in inner
    )
    assert list(events.unwrap(b"\x02\x01\x00\x00" + pa.compress(plain, "zstd", asbytes=True))) == inner
    assert list(events.unwrap(b"\x02\x03\xfc\xff\x00\x00" + plain)) == inner


@pytest.mark.parametrize(("update", "expected"), [(31, "update"), (39, "keep binlog_row_value_options = ''")])
def test_row_events_of_the_second_version(mysql, monkeypatch, update, expected):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, v int)")
    follow, real_packets = Follow(mysql), wire.packets
    mysql.execute("INSERT INTO t VALUES (1, 1); UPDATE t SET v = 2")

    def as_from_mysql(*request):
        for packet in real_packets(*request):
            if kind := {23: 30, 24: update}.get(packet[5]):
                event = packet[1:5] + bytes([kind]) + packet[6:28] + b"\x05\x00\x01\x00\x00" + packet[28:-4]
                packet = b"\0" + event + struct.pack("<I", zlib.crc32(event))
            yield packet

    monkeypatch.setattr(wire, "packets", as_from_mysql)
    assert expected in follow.story()["t"][-1]
