import io
from datetime import UTC, datetime, time
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from tests.files.reading import load

ID = UUID("0123abcd-0000-4000-8000-0123456789ef")
FAR = datetime(9999, 12, 31, 1, 2, 3, 4)


def parquet(values, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"v": values}), buffer, row_group_size=2, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (pa.array([255], pa.uint8()), pa.int32(), [255]),
        (pa.array([4000000000], pa.uint32()), pa.int64(), [4000000000]),
        (pa.array([2**64 - 1], pa.uint64()), pa.decimal128(20, 0), [2**64 - 1]),
        (pa.array([1000], pa.timestamp("ns")), pa.timestamp("us"), [datetime(1970, 1, 1, 0, 0, 0, 1)]),
        (
            pa.array([0], pa.timestamp("ms", "Asia/Tokyo")),
            pa.timestamp("us", "UTC"),
            [datetime(1970, 1, 1, tzinfo=UTC)],
        ),
        (pa.array([1000], pa.time32("ms")), pa.time64("us"), [time(0, 0, 1)]),
        (pa.array(["0042", None]).dictionary_encode(), pa.string(), ["0042", None]),
        (pa.nulls(1), pa.string(), [None]),
        (pa.array([Decimal("9" * 40)]), pa.string(), ["9" * 40]),
        (pa.array([None, ID.bytes], pa.uuid()), pa.string(), [None, str(ID)]),
        (pa.array([[1, 2]], pa.list_(pa.uint8(), 2)), pa.list_(pa.int32()), [[1, 2]]),
        (
            pa.array([{"m": [("k", 7)]}], pa.struct({"m": pa.map_(pa.large_string(), pa.uint32())})),
            pa.struct({"m": pa.map_(pa.string(), pa.int64())}),
            [{"m": [("k", 7)]}],
        ),
    ],
)
def test_types_that_iceberg_lacks_are_converted_exactly(tmp_path, values, kind, expected):
    found = load(tmp_path, {"t.parquet": parquet(values)})["v"]
    assert (found.type, found.to_pylist()) == (kind, expected)


NANOSECONDS = pa.array([0, 0, 0, 1], pa.timestamp("ns"))


@pytest.mark.parametrize(
    ("content", "types", "message"),
    [
        (parquet(NANOSECONDS), {}, "row 4, column 'v': '1970-01-01 00:00:00.000000001' does not fit"),
        (parquet(NANOSECONDS, use_deprecated_int96_timestamps=True), {}, "row 4, column 'v': .*nanoseconds"),
        (parquet(pa.array([[1]], pa.list_(pa.timestamp("ns")))), {}, "row 1, column 'v'"),
        (parquet(pa.array([1], pa.duration("s"))), {}, "no type for duration"),
        (parquet([1.0, 1.5]), {"v": "bigint"}, "row 2, column 'v': '1.5' does not fit bigint"),
        (parquet([[1]]), {"v": "varchar"}, "holds list"),
        (parquet([1])[:-5], {}, "cannot be read as parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_exact_is_refused(tmp_path, content, types, message):
    with pytest.raises(DataError, match=f"^t.parquet.*{message}"):
        load(tmp_path, {"t.parquet": content}, types)


@pytest.mark.parametrize(
    ("files", "types", "expected"),
    [
        ([parquet([FAR], use_deprecated_int96_timestamps=True, store_schema=False)], {}, [FAR]),
        ([parquet(NANOSECONDS[3:])], {"v": "varchar"}, ["1970-01-01 00:00:00.000000001"]),
        ([parquet(pa.array([5], pa.duration("s")))], {"v": "bigint"}, [5]),
        ([parquet(pa.nulls(1)), parquet([2**63 - 1]), parquet([Decimal("0.5")])], {}, [None, 2**63 - 1, 0.5]),
        ([parquet([2**53 + 1]), parquet([0.5])], {}, [str(2**53 + 1), "0.5"]),
        ([parquet(pa.array([], pa.int8()))], {}, []),
    ],
    ids=lambda _: "",
)
def test_declared_and_united_types(tmp_path, files, types, expected):
    contents = {f"{number}.parquet": content for number, content in enumerate(files)}
    assert load(tmp_path, contents, types, table="t")["v"].to_pylist() == expected


@settings(max_examples=30)
@given(st.lists(st.none() | st.tuples(st.integers(0, 2**64 - 1), st.text(), st.binary(), st.datetimes())))
def test_any_row_survives(folder, rows):
    kind = pa.struct({"n": pa.uint64(), "s": pa.large_string(), "b": pa.binary(), "t": pa.timestamp("us")})
    values = pa.array(rows, kind)
    assert load(folder, {"t.parquet": parquet(values)})["v"].to_pylist() == values.to_pylist()
