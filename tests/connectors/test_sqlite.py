"""SQLite is real, and runs the logic that all the SQL sources share."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.source import Range
from airflow_nova.providers.warehouses.drivers import sqlite
from tests.connectors.reading import columns_of, opened, table_of
from tests.connectors.systems import SqliteFile
from tests.ingest.loading import Port, ingest, lake_rows


@pytest.fixture
def file(tmp_path):
    return SqliteFile(tmp_path / "my shop#1.db")


@pytest.mark.parametrize(
    ("declared", "stored", "expected"),
    [
        ("INTEGER", "9007199254740993", 9007199254740993),
        ("NUMERIC(20, 2)", "12345678901.5", Decimal("12345678901.50")),
        ("DECIMAL(12,9)", "0.00000001", Decimal("1E-8")),
        ("NUMERIC", "1.5", "1.5"),
        ("DOUBLE PRECISION", "1e999", float("inf")),
        ("NVARCHAR(9)", "'a' || char(0) || 'é'", "a\0é"),
        ("BLOB", "x'00ff'", b"\0\xff"),
        ("BOOLEAN", "1", True),
        ("DATE", "'0001-01-01'", date.min),
        ("DATE", "'2024-02-29 00:00:00'", date(2024, 2, 29)),
        ("TIME", "'23:59:59.999999'", time.max),
        ("DATETIME", "'9999-12-31T23:59:59.999999000'", datetime.max),
        ("TIMESTAMPTZ", "'2024-01-01 01:00:00+02:00'", datetime(2023, 12, 31, 23, tzinfo=UTC)),
        ("", "1.0", "1.0"),
    ],
)
def test_values_arrive_exactly(file, declared, stored, expected):
    file.execute(f"CREATE TABLE t (v {declared}); INSERT INTO t VALUES ({stored}), (NULL)")
    assert columns_of(file.connection) == {"v": [expected, None]}


@pytest.mark.parametrize(
    ("declared", "good", "bad"),
    [
        ("INTEGER", "1", "'n/a'"),
        ("INTEGER", "1", "1.5"),
        ("INTEGER", "1", "''"),
        ("REAL", "1.5", "'abc'"),
        ("NUMERIC(10,2)", "1", "0.1 + 0.2"),
        ("NUMERIC(3,2)", "1", "10"),
        ("BOOLEAN", "1", "7"),
        ("TEXT", "'a'", "x'61'"),
        ("BLOB", "x'61'", "'a'"),
        ("DATE", "'2024-01-01'", "'2024-02-30'"),
        ("DATE", "'2024-01-01'", "'2024-01-01 10:00:00'"),
        ("DATETIME", "'2024-01-01'", "1700000000"),
        ("DATETIME", "'2024-01-01'", "'2024-01-01 00:00:00.1234567'"),
    ],
)
def test_a_value_of_another_type_fails_and_is_named(file, declared, good, bad):
    file.execute(
        f"CREATE TABLE t (id INT PRIMARY KEY, v {declared}); INSERT INTO t VALUES (1, {good}), (7, {bad})"
    )
    with pytest.raises(DataError, match=r"main\.t, column v, the row with id = 7: "):
        columns_of(file.connection)


def test_the_advice_works_and_rows_are_counted_across_batches(file, monkeypatch, caplog):
    monkeypatch.setattr(sqlite, "BATCH_ROWS", 2)
    file.execute(
        "CREATE TABLE t (n INT, at DATETIME);"
        "INSERT INTO t VALUES (1, NULL), (2, NULL), ('x', '2024-01-01 00:00:00.1234567')"
    )
    with pytest.raises(DataError, match=r"column n, row 3 of the read.*types: \{n: varchar\}"):
        columns_of(file.connection)
    with pytest.raises(DataError, match="truncate_times"):
        columns_of(file.connection, exclude=["n"])
    found = columns_of(file.connection, config={"truncate_times": True}, types={"n": "varchar"})
    assert found == {"n": ["1", "2", "x"], "at": [None, None, datetime(2024, 1, 1, 0, 0, 0, 123456)]}
    assert "1 times lost" in caplog.text


def test_odd_names_views_and_filters(file):
    file.execute(
        """CREATE TABLE "it's ""{0}" ("a b" INT, "{x}" INT, twice INT AS ("a b" * 2));"""
        """INSERT INTO "it's ""{0}" VALUES (1, 2), (3, 4); CREATE VIEW v AS SELECT 1 AS one"""
    )
    name = "it's \"{0}"
    with opened(file.connection) as source:
        assert (source.discover(), source.nameable()) == ([name], [name, "v"])
        assert table_of(source, name, where="twice > 2 -- late").to_pylist() == [
            {"a b": 3, "{x}": 4, "twice": 6}
        ]
        for where in ("1) OR (1", "1; DROP TABLE v", "'open"):
            with pytest.raises(ConfigError, match="not one condition"):
                table_of(source, name, where=where)
        with pytest.raises(ConfigError, match="no such column"):
            table_of(source, name, where="absent = 1")


START = datetime(2024, 1, 1)
MOMENTS = st.integers(-3_000_000, 3_000_000).map(lambda offset: START + timedelta(microseconds=offset))


def test_a_range_is_exact_however_its_times_are_spelled(file):
    moments = [START + timedelta(microseconds=499_999 * step) for step in range(-6, 7)]
    spellings = (str, datetime.isoformat, lambda moment: f"{moment + timedelta(hours=2)}+02:00")
    stored = ", ".join(f"('{spell(moment)}')" for moment in moments for spell in spellings)
    file.execute(f"CREATE TABLE t (at DATETIME); INSERT INTO t VALUES {stored}, (NULL)")

    @given(st.sampled_from(moments) | MOMENTS, st.sampled_from(moments) | MOMENTS, st.booleans())
    def check(low, high, or_null):
        found = table_of(source, within=Range("at", low, high, or_null))["at"].to_pylist()
        assert found == [each for each in moments for _ in spellings if low <= each < high] + [None] * or_null

    with opened(file.connection) as source:
        check()


def test_a_cursor_load_takes_updates_and_never_passes_over_a_bad_cursor(file, settings):
    def load():
        return ingest(Port(file.connection), {"t": {"read": "incremental"}})[0].error

    file.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, updated_at DATETIME);"
        "INSERT INTO t VALUES (1, 'a', '2024-01-01 10:00:00'), (2, 'b', '2024-01-02T10:00:00')"
    )
    assert load() is None
    file.execute("UPDATE t SET v = 'c', updated_at = '2024-01-02 11:00:00' WHERE id = 1")
    assert (load(), lake_rows("id", "v")) == (None, [(1, "c"), (2, "b")])
    file.execute("INSERT INTO t VALUES (3, 'd', 5)")
    assert "column updated_at, the row with id = 3" in load()
