"""Each message gives one exact row or one reason. Python's own JSON parser is the judge."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.providers.kafka.decoder import MAX_COLUMNS, Decoder
from airflow_nova.providers.kafka.messages import MESSAGES
from airflow_nova.resources.ingest import TableOptions


def decoded(decoder, *values, keys=None):
    """Rows and reasons, both by offset."""
    size = len(values)
    columns = [[0] * size, range(size), [None] * size, keys or [None] * size, values]
    rows, reasons = {}, {}
    for each in decoder.decode(pa.record_batch([*map(list, columns)], schema=MESSAGES)):
        rows |= zip(each.messages["kafka_offset"].to_pylist(), each.rows.to_pylist(), strict=False)
        reasons |= {row["kafka_offset"]: row["reason"] for row in each.rejected.to_pylist()}
    assert sorted([*rows, *reasons]) == list(range(size))
    return rows, reasons


def decoder(key=(), **options):
    return Decoder(None, TableOptions(**options), key)


def exactly(text):
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,4})?", fullmatch=True)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
NESTED = st.recursive(SCALARS | st.text(max_size=5), lambda inner: st.lists(inner, max_size=2), max_leaves=3)
OBJECTS = st.dictionaries(st.sampled_from("abc"), NUMBERS | NESTED.map(json.dumps), min_size=1).map(
    lambda fields: ("{" + ", ".join(f'"{name}": {value}' for name, value in fields.items()) + "}").encode()
)
DAMAGED = st.tuples(OBJECTS, st.integers(0, 30), st.binary(max_size=2)).map(
    lambda parts: parts[0][: parts[1]] + parts[2] + parts[0][parts[1] + 1 :]
)


@settings(max_examples=120)
@given(st.lists(st.lists(OBJECTS | DAMAGED | st.binary(max_size=4), min_size=1, max_size=5), max_size=3))
def test_a_row_holds_its_message_exactly(chunks):
    under_test = decoder()
    for chunk in chunks:
        known = set(under_test.types)
        rows, reasons = decoded(under_test, *chunk)
        for offset, row in rows.items():
            message = exactly(chunk[offset].decode())
            assert len([v for v in row.values() if v is not None]) == len(
                [v for v in message.values() if v is not None]
            )
            for name in message.keys() & row.keys():
                sent, found = message[name], row[name]
                if isinstance(found, str) and not isinstance(sent, str):
                    found = exactly(found)
                elif isinstance(found, float):
                    found = Decimal(repr(found))
                elif isinstance(sent, str) and not isinstance(found, str):
                    sent = exactly(sent)
                assert found == sent
        for reason in reasons.values():
            assert not reason.startswith("column") or reason.split()[1].rstrip(":") in known


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "not JSON"),
        (b'{"id": 1', "not JSON"),
        (b'{"id": 1, "x": NaN}', "not JSON"),
        (b'{"id": 1, "x": "\xff"}', "not UTF-8"),
        (b'{"id": 1, "x": "\\ud800"}', "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"x": 1}', "no key"),
        (b'{"id": null}', "no key"),
        (None, "no key"),
        (b'{"id": 1.5}', "does not fit bigint"),
        (b'{"id": "007"}', "does not fit bigint"),
        (b'{"id": 9223372036854775808}', "does not fit bigint"),
        (b'{"id": 1, "day": "01/02/03"}', "does not fit date"),
        (b'{"id": 1, "day": "2023-02-29"}', "does not fit date"),
        (b'{"id": 1, "id": 2}', "repeated"),
        (b'{"id": 1, "ID": 2}', "two fields"),
        (b'{"id": 1, "$": 2}', "cannot name a column"),
        (b'{"id": 1, "_nova_deleted": true}', "cannot name a column"),
        (json.dumps({"id": 1, **{f"f{n}": n for n in range(MAX_COLUMNS)}}).encode(), "columns"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_harms_no_other(message, reason):
    under_test = decoder(["id"])
    decoded(under_test, b'{"id": 0, "day": "2024-01-31"}')
    rows, reasons = decoded(under_test, b'{"id": 7}', message, b'{"Id": 8, "note": "new"}')
    assert reason in reasons[1]
    assert rows == {0: {"id": 7, "day": None, "note": None}, 2: {"id": 8, "day": None, "note": "new"}}


MOMENTS = st.from_regex(
    r"(0000|0001|2024|9999)-(00|02|12|13)-(00|29|30|31)"
    r"([T ](00|23|24):(00|59|60)(:(59|60)(\.[0-9]{1,9})?)?(Z| pm|[-+](00|14|99)(:?(00|99))?)?)?"
    r"|(00|23|24):(00|60)(:59)?Z?",
    fullmatch=True,
)
TYPES = ["date", "time", "timestamp", "timestamp with time zone", "integer", "real", "double", "decimal(5,5)"]


@settings(max_examples=60)
@given(st.lists(MOMENTS.map(json.dumps) | NUMBERS, min_size=1, max_size=4), st.sampled_from([None, *TYPES]))
def test_whether_a_value_fits_does_not_depend_on_its_neighbours(values, kind):
    under_test = decoder(types={"a": kind} if kind else {})

    def rejected(*texts):
        messages = [{"message_value": f'{{"a": {text}}}'.encode()} for text in texts]
        return sum(
            len(each.rejected) for each in under_test.decode(pa.RecordBatch.from_pylist(messages, MESSAGES))
        )

    together = rejected(*values)
    assert together == sum(map(rejected, values)) and (kind or not together)


def test_no_depth_stops_the_decoder():
    depths = [*range(850, 1000), 100_000]
    rows, reasons = decoded(decoder(), *(b'{"a": %b}' % (b"[" * n + b"]" * n) for n in depths))
    assert 0 in rows and len(depths) - 1 in reasons


def test_first_values_leave_room_for_later_ones():
    under_test = decoder()
    first = b'{"price": 19.9, "ratio": 0.30000000000000004, "at": "2024-01-31T10:00:00Z", "late": null}'
    decoded(under_test, first)
    later = b'{"price": 12345678901234567890.99, "ratio": 1e-7, '
    later += b'"at": "2024-01-31T11:00:00+01:00", "late": "2024-02-01"}'
    rows, reasons = decoded(under_test, later, b'{"ratio": 0.12345678901234567890123}')
    assert rows[0] == {
        "price": Decimal("12345678901234567890.99"),
        "ratio": 1e-7,
        "at": datetime(2024, 1, 31, 10, tzinfo=UTC),
        "late": date(2024, 2, 1),
    }
    assert "does not fit double" in reasons[1]


@pytest.mark.parametrize(
    ("key", "value"),
    [(b"a b", "a b"), (b'"a b"', "a b"), (b"042", "042"), (b"42", "42"), (b'{"Id":"x","y":1}', "x")],
)
def test_a_tombstone_names_its_row_by_the_key(key, value):
    rows, _ = decoded(decoder(["id"]), b'{"id": "first"}', None, keys=[None, key])
    assert rows[1] == {"id": value}
