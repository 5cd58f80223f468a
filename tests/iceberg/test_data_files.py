import datetime as dt
import pickle
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.expressions import EqualTo

from airflow_nova.providers.iceberg import data_files
from tests.iceberg.support import NAME, foreign_table, ids, plain_table, put, read

MOMENT = dt.datetime(2024, 2, 29, 12, 30, 1, 5)
PRIMITIVES = {
    "flag": pa.array([True, False, None]),
    "small": pa.array([-3, 7, None], pa.int16()),
    "big": pa.array([9007199254740993, -1, None]),
    "unsigned": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "real": pa.array([1.5, -2.0, None], pa.float32()),
    "money": pa.array([Decimal("-1.28"), Decimal("1.28"), None], pa.decimal128(9, 2)),
    "wide": pa.array([Decimal("-1e25"), Decimal("12.5"), None], pa.decimal128(38, 4)),
    "text": pa.array(["é" * 40, "a/b\0", None]),
    "label": pa.array(["x", "y", None]).dictionary_encode(),
    "view": pa.array(["x", "y", None], pa.string_view()),
    "blob": pa.array([b"\xff" * 40, b"", None]),
    "day": pa.array([dt.date(1969, 12, 31), dt.date(2024, 1, 1), None]),
    "clock": pa.array([dt.time(1, 2, 3), dt.time(23), None], pa.time32("s")),
    "moment": pa.array([MOMENT, dt.datetime(1960, 1, 1), None], pa.timestamp("ns")),
    "instant": pa.array([MOMENT, dt.datetime(1960, 1, 1), None], pa.timestamp("us", "Europe/Berlin")),
    "uid": pa.array([uuid.UUID(int=2**127).bytes, uuid.UUID(int=1).bytes, None], pa.uuid()),
}
POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), ("tags", pa.list_(pa.string()))])
NESTED = {
    "list": pa.array([[1, None], None, []]),
    "pair": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)),
    "point": pa.array([{"x": 1, "tags": ["a"]}, None, {"x": 2, "tags": None}], POINT),
    "map": pa.array([[("k", {"x": 1, "tags": []})], [("n", None)], []], pa.map_(pa.string(), POINT)),
    "deep": pa.array([None, {"p": {"x": 1, "tags": []}}, None], pa.struct([pa.field("p", POINT, False)])),
    "odd name.1": pa.array([1, 2, 3]),
}


@pytest.mark.parametrize("start", [0, 1])
def test_every_type_reads_back(lake, settings, start):
    rows = pa.table(PRIMITIVES | NESTED).slice(start)
    put(lake, rows)
    assert read(settings) == rows.to_pylist()


def test_bounds_keep_the_files_that_hold_a_value(lake, settings):
    rows = pa.table(PRIMITIVES)
    for index in range(3):
        put(lake, rows.slice(index, 1))
    table = plain_table(settings)
    for row in read(settings):
        for column, value in row.items():
            if value is not None:
                tasks = table.scan(EqualTo(column, value)).plan_files()
                assert len(tasks) == 1, (column, value)


def test_a_text_too_long_for_statistics_is_still_found(lake, settings, monkeypatch):
    monkeypatch.setattr(data_files, "ROW_GROUP_ROWS", 1)
    put(lake, pa.table({"id": [1, 2], "text": ["a", "z" * 10_000]}))
    assert ids(settings, row_filter="text > 'b'") == [2]


def test_dates_beyond_pythons_range_are_written(lake, settings):
    days = pa.array([3_663_382, -735_525], pa.int32())
    put(lake, pa.table({"day": days.view(pa.date32())}))
    assert plain_table(settings).scan().to_arrow()["day"].cast(pa.int32()).to_pylist() == days.to_pylist()


@pytest.mark.parametrize(
    ("column", "transform"),
    [(column, "identity") for column in ("flag", "money", "text", "day", "clock", "instant")]
    + [("moment", unit) for unit in ("year", "month", "day", "hour")]
    + [("instant", "day"), ("day", "month"), ("text", "truncate[2]"), ("big", "truncate[10]")]
    + [("text", "bucket[64]"), ("uid", "bucket[64]"), ("money", "bucket[64]")],
)
def test_partitions_agree_with_pyicebergs_pruning(lake, settings, column, transform):
    rows = pa.table({"id": [0, 1, 2], column: PRIMITIVES[column]})
    put(lake, rows.slice(0, 0))
    with plain_table(settings).update_spec() as spec:
        spec.add_field(column, transform, "part")
    with lake.write(NAME, rows.schema, "append") as write:
        files = pickle.loads(pickle.dumps(write.target)).write(rows.to_batches() * 2)
        write.commit(pickle.loads(pickle.dumps(files)))
    assert [file.record_count for file in files] == [2, 2, 2]
    table = plain_table(settings)
    for row in rows.to_pylist()[:2]:
        assert len(table.scan(EqualTo(column, row[column])).plan_files()) == 1
    assert len(table.scan(f"{column} IS NULL").plan_files()) == 1


def test_more_partitions_than_open_files(lake, settings, monkeypatch):
    monkeypatch.setattr(data_files, "MAX_OPEN_FILES", 3)
    monkeypatch.setattr(data_files, "BUFFER_BYTES", 1)
    rows = pa.table({"id": range(10), "at": [{"part": n % 5} for n in range(10)]})
    with foreign_table(settings, rows.schema).update_spec() as spec:
        spec.add_field("at.part", "identity", "part")
    put(lake, pa.Table.from_batches(rows.to_batches(5)))
    assert ids(settings) == list(range(10))
    assert ids(settings, row_filter="at.part = 4") == [4, 9]


def test_threads_share_a_target_and_files_roll(lake, settings, monkeypatch):
    monkeypatch.setattr(data_files, "ROW_GROUP_ROWS", 100)
    monkeypatch.setattr(data_files, "FILE_BYTES", 1)
    rows = pa.table({"id": range(1200)})
    with lake.write(NAME, rows.schema, "replace") as write, ThreadPoolExecutor(4) as pool:
        parts = pool.map(write.target.write, [[batch] for batch in rows.to_batches(300)])
        write.commit([file for part in parts for file in part])
    assert len(plain_table(settings).scan().plan_files()) == 12
    assert ids(settings) == list(range(1200))
