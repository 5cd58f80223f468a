"""Arrow values are spelt as a real Trino spells the same values."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.providers.engine import Column
from airflow_nova.runtime.rows import csv_text, json_rows

MOMENT = datetime(2020, 1, 2, 3, 4, 5, 120000)
US, UTC_US = pa.timestamp("us"), pa.timestamp("us", "UTC")
DAY_US = 86_400 * 10**6
ID = UUID("12151fd2-7586-11e9-8f9e-2a86e4085a59")
CASES = [
    ("true", True, pa.bool_()),
    ("9223372036854775807", 2**63 - 1, pa.int64()),
    ("REAL '0.1'", 0.1, pa.float32()),
    ("CAST(nan() AS real)", float("nan"), pa.float32()),
    ("-infinity()", float("-inf"), pa.float64()),
    ("1e300", 1e300, pa.float64()),
    ("DECIMAL '-0.50'", Decimal("-0.50"), pa.decimal128(2, 2)),
    ("DECIMAL '0.000001'", Decimal("0.000001"), pa.decimal128(6, 6)),
    ("DECIMAL '0.000000010'", Decimal("1e-8"), pa.decimal128(9, 9)),
    ("CAST(0 AS decimal(38,20))", Decimal(0), pa.decimal128(38, 20)),
    ("'é\"'", 'é"', pa.dictionary(pa.int32(), pa.string())),
    ("X'00ff'", b"\0\xff", pa.binary()),
    (f"UUID '{ID}'", ID.bytes, pa.uuid()),
    ("DATE '0001-01-01'", date.min, pa.date32()),
    ("DATE '0000-12-31'", -719_163, pa.date32()),
    ("DATE '-0001-12-31'", -719_529, pa.date32()),
    ("DATE '10000-01-01'", 2_932_897, pa.date32()),
    ("DATE '5881580-07-11'", 2**31 - 1, pa.date32()),
    ("TIME '03:04:05'", time(3, 4, 5), pa.time64("us")),
    ("TIME '03:04:05.120'", MOMENT.time(), pa.time64("us")),
    ("TIMESTAMP '2020-01-02 03:04:05'", MOMENT.replace(microsecond=0), US),
    ("TIMESTAMP '2020-01-02 03:04:05.000'", MOMENT.replace(microsecond=0), pa.timestamp("s")),
    ("TIMESTAMP '2020-01-02 03:04:05.12'", MOMENT, US),
    ("TIMESTAMP '2020-01-02 03:04:05.120000000000'", MOMENT, pa.timestamp("ns")),
    ("TIMESTAMP '1969-12-31 23:59:59.999999'", -1, US),
    ("TIMESTAMP '10000-01-01 00:00:01.000'", 2_932_897 * DAY_US + 10**6, US),
    ("TIMESTAMP '-0001-12-31 00:00:01.000 UTC'", -719_529 * DAY_US + 10**6, UTC_US),
    ("TIMESTAMP '2020-01-02 03:04:05.120 UTC'", MOMENT.replace(tzinfo=UTC), UTC_US),
    ("TIMESTAMP '2020-01-02 04:04:05.120 Europe/Berlin'", MOMENT, pa.timestamp("us", "Europe/Berlin")),
    ("INTERVAL '-14' MONTH", (-14, 0, 0), pa.month_day_nano_interval()),
    ("INTERVAL '0' YEAR", (0, 0, 0), pa.month_day_nano_interval()),
    ("INTERVAL '-1' DAY - INTERVAL '25' HOUR", (0, -1, -25 * 3600 * 10**9), pa.month_day_nano_interval()),
    ("INTERVAL '61.5' SECOND", timedelta(seconds=61.5), pa.duration("us")),
    (
        "ARRAY[ARRAY[1.5, NULL], NULL]",
        [[Decimal("1.5"), None], None],
        pa.list_(pa.list_(pa.decimal128(2, 1))),
    ),
    (
        "MAP(ARRAY[true], ARRAY[TIME '03:04:05.12'])",
        [(True, MOMENT.time())],
        pa.map_(pa.bool_(), pa.time64("us")),
    ),
    ("MAP(ARRAY[1, 2], ARRAY['a', NULL])", [(1, "a"), (2, None)], pa.map_(pa.int32(), pa.string())),
    ("ROW(1, TIMESTAMP '2020-01-02 03:04:05.12 UTC')", (1, MOMENT), pa.struct({"": pa.int32(), "b": UTC_US})),
    (
        "CAST(ROW(1.5, ARRAY[TIME '03:04:05.1']) AS row(\"a, (b\" decimal(2,1), t array(time(1))))",
        (Decimal("1.5"), [time(3, 4, 5, 100000)]),
        pa.struct({"a, (b": pa.decimal128(2, 1), "t": pa.list_(pa.time64("us"))}),
    ),
]


def test_values_are_spelt_as_trino_spells_them(trino):
    select = "SELECT " + ", ".join(literal for literal, _, _ in CASES)
    columns, [expected] = trino.query(select, legacy_primitive_types=True)
    for (literal, value, kind), column, wanted in zip(CASES, columns, expected, strict=True):
        # A slice, since batches are cut, and with a null beside the value.
        batch = pa.record_batch([pa.array([value, value, None], kind)], ["c"]).slice(1)
        assert json_rows(batch, [Column(*column)]) == [[wanted], [None]], literal


@given(st.lists(st.none() | st.lists(st.none() | st.dates(), max_size=3), max_size=5), st.integers(0, 2))
def test_nested_values_stay_in_their_rows(lists, skipped):
    batch = pa.record_batch([pa.array(lists, pa.list_(pa.date32()))], ["c"]).slice(min(skipped, len(lists)))
    assert json_rows(batch, [Column("days", "array(date)")]) == [
        [days and [day and str(day) for day in days]] for days in lists[skipped:]
    ]


def test_csv_cells():
    row = [None, True, 1.5, 'a,"b"\n', ["é", None], {"k": 1}]
    assert csv_text([row], "\r\n") == ',true,1.5,"a,""b""\n","[""é"",null]","{""k"":1}"\r\n'
