import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.transforms import IdentityTransform

from airflow_nova.errors import DataError
from tests.iceberg.support import foreign_table, ids, parquet_files, plain_table, put, read


def column(value, kind=None):
    return pa.table({"v": pa.array([value], kind)})


def test_replace_follows_the_source_and_keeps_what_stays(lake, settings):
    put(lake, pa.table({"id": [1], "gone": [1], "retyped": [1]}))
    with plain_table(settings).transaction() as change:
        change.set_properties(owner="data")
        change.update_schema().update_column("id", doc="key").update_column("retyped", doc="kept").commit()
    put(lake, pa.table({"new": [True], "retyped": ["x"], "id": [2]}), "replace")
    table = plain_table(settings)
    assert read(settings) == [{"new": True, "retyped": "x", "id": 2}]
    fields = [(field.name, field.field_id, field.doc) for field in table.schema().fields]
    assert fields == [("new", 4, None), ("retyped", 5, "kept"), ("id", 1, "key")]
    assert table.properties["owner"] == "data"
    before = table.scan(snapshot_id=table.snapshots()[0].snapshot_id).to_arrow()
    assert before.to_pylist() == [{"id": 1, "gone": 1, "retyped": 1}]


def test_the_same_source_adds_no_schema(lake, settings):
    rows = pa.table({"a": [[{"x": 1}]], "m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8()))})
    for mode in ("replace", "append", "replace"):
        put(lake, rows, mode)
    assert len(plain_table(settings).schemas()) == 1


def test_append_matches_by_name_and_adds_columns(lake, settings):
    put(lake, pa.table({"id": [1], "note": ["a"], "at": [{"x": 1}]}))
    schema = pa.schema(
        [pa.field("new", pa.int64(), False), ("at", pa.struct({"y": pa.string()})), ("ID", pa.int64())]
    )
    put(lake, pa.table([[5], [{"y": "b"}], [2]], schema))
    assert sorted(read(settings), key=lambda row: row["id"]) == [
        {"id": 1, "note": "a", "at": {"x": 1, "y": None}, "new": None},
        {"id": 2, "note": None, "at": {"x": None, "y": "b"}, "new": 5},
    ]


@pytest.mark.parametrize(
    ("first", "second", "kind"),
    [
        (column(1, pa.int32()), column(2**40), "long"),
        (column(1), column(2, pa.int8()), "long"),
        (column(1.5, pa.float32()), column(0.1), "double"),
        (column(1.5), column(2), "double"),
        (column(Decimal("1.50")), column(Decimal("12345.67")), "decimal(7, 2)"),
        (column(Decimal("10.50")), column(Decimal("1.2000")), "decimal(4, 2)"),
        (column(Decimal("10.50")), column(99), "decimal(4, 2)"),
        (column(1), column(Decimal("2.00")), "long"),
        (column(dt.date(2020, 1, 1)), column(None), "date"),
        (column([1], pa.list_(pa.int32())), column([2**40]), "list<long>"),
    ],
)
def test_append_widens_or_casts(lake, settings, first, second, kind):
    put(lake, first)
    put(lake, second)
    assert str(plain_table(settings).schema().find_type("v")) == kind
    assert read(settings) == second.to_pylist() + first.to_pylist()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (column(1), column("1")),
        (column("a"), column(1)),
        (column(1), column(1.5)),
        (column(1), column(Decimal("1.5"))),
        (column(1), column(2**63, pa.uint64())),
        (column(1.5), column(2**53 + 1)),
        (column(Decimal("10.50")), column(Decimal("1.234"))),
        (column(Decimal("10.50")), column(100)),
        (column(Decimal("10.50")), column(Decimal("100.5"))),
        (column(dt.date(2020, 1, 1)), column(dt.datetime(2020, 1, 1, 1))),
        (column(0, pa.timestamp("us")), column(0, pa.timestamp("us", "UTC"))),
        (column(0, pa.timestamp("us")), column(1, pa.timestamp("ns"))),
        (column([1]), column(["a"])),
        (column([1]), column(1)),
        (column(1), column(dt.timedelta(1))),
        (pa.table([[1]], pa.schema([pa.field("v", pa.int64(), False)])), column(None, pa.int64())),
        (pa.table([[1]], pa.schema([pa.field("v", pa.int64(), False)])), pa.table({"w": [1]})),
        (column(1), pa.table([[1], [2]], ["v", "v"])),
    ],
)
def test_append_stops_rather_than_change_a_value(lake, settings, first, second):
    put(lake, first)
    files = parquet_files(settings)
    with pytest.raises(DataError, match=r"warehouse\.s\.t, column v"):
        put(lake, second)
    assert read(settings) == first.to_pylist()
    assert parquet_files(settings) == files


def test_replace_keeps_partitioning_and_drops_a_stale_sort_order(lake, settings):
    table = foreign_table(settings, pa.schema({"id": pa.int64(), "rank": pa.int64()}))
    table.update_spec().add_identity("id").commit()
    table.update_sort_order().asc("rank", IdentityTransform()).commit()
    put(lake, pa.table({"id": [9], "rank": [1]}))
    put(lake, pa.table({"id": pa.array([1, 2], pa.int32())}), "replace")
    assert ids(settings, row_filter="id >= 2") == [2]
    assert len(plain_table(settings).scan().plan_files()) == 2
    with pytest.raises(DataError, match="column id: the table is partitioned by it"):
        put(lake, pa.table({"other": [1]}), "replace")
