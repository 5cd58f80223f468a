"""Systems without a server here: their types and SQL, and values in the forms that they print."""

import socket
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
import sqlglot

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers.connectors.warehouses import WarehouseConfig
from airflow_nova.providers.source import Range
from airflow_nova.providers.warehouses.bigquery import BigQuery
from airflow_nova.providers.warehouses.dialect import Declared
from airflow_nova.providers.warehouses.oracle import Oracle
from airflow_nova.providers.warehouses.ranges import range_condition
from airflow_nova.providers.warehouses.redshift import Redshift
from airflow_nova.providers.warehouses.session import Session
from airflow_nova.providers.warehouses.snowflake import Snowflake
from airflow_nova.providers.warehouses.source import Warehouse
from airflow_nova.providers.warehouses.sqlserver import SqlServer
from airflow_nova.resources.connection import Connection
from tests.connectors import systems
from tests.connectors.reading import columns_of, opened, table_of

MSSQL, ORACLE, SNOWFLAKE, REDSHIFT = (kind("it's") for kind in (SqlServer, Oracle, Snowflake, Redshift))
BIGQUERY = BigQuery("my-project", "shop")
NOON = datetime(2024, 1, 2, 12, 0, 0, 123456)
NOON_UTC = NOON.replace(tzinfo=UTC)
WIDE = "12345678901234567890123.123456789012345"


class Scripted(Session):
    """One column with one value. Every statement must parse in the system's SQL."""

    errors = ()

    def __init__(self, dialect, column, value):
        super().__init__(Connection(name="shop", type="scripted", config={}, secret={}))
        self.name, self.value = dialect.sqlglot_name, value
        self.answers = iter([[("t", 1)], [("t", *Declared("v", *column))]])

    def connect(self):
        return None

    def is_outage(self, error):
        return False

    def rows(self, sql):
        sqlglot.parse_one(sql, self.name)
        return next(self.answers)

    def batches(self, sql):
        sqlglot.parse_one(sql, self.name)
        yield [pa.array([self.value, None])]


def read(dialect, column, value):
    return table_of(Warehouse(Scripted(dialect, column, value), dialect, WarehouseConfig()))["v"].to_pylist()


@pytest.mark.parametrize(
    ("dialect", "column", "fetched", "expected"),
    [
        (MSSQL, ["tinyint"], 255, 255),
        (MSSQL, ["decimal", 38, 15], WIDE, Decimal(WIDE)),
        (MSSQL, ["money"], "-922337203685477.5808", Decimal("-922337203685477.5808")),
        (MSSQL, ["datetime2"], "2024-01-02T12:00:00.1234560", NOON),
        (MSSQL, ["datetime"], "9999-12-31T23:59:59.997", datetime(9999, 12, 31, 23, 59, 59, 997000)),
        (MSSQL, ["datetimeoffset"], "2024-01-02T06:30:00.1234560-05:30", NOON_UTC),
        (MSSQL, ["time"], "12:00:00.1234560", NOON.time()),
        (MSSQL, ["timestamp"], b"\0\1", b"\0\1"),
        (MSSQL, ["geography"], "POINT (1 2)", "POINT (1 2)"),
        (ORACLE, ["NUMBER"], WIDE, WIDE),
        (ORACLE, ["NUMBER", None, 0], "9" * 38, Decimal("9" * 38)),
        (ORACLE, ["NUMBER", 18, 0], "9007199254740993", 9007199254740993),
        (ORACLE, ["NUMBER", 5, 2], "-.5", Decimal("-0.5")),
        (ORACLE, ["NUMBER", 2, 5], ".00012", Decimal("0.00012")),
        (ORACLE, ["NUMBER", 3, -2], "12300", 12300),
        (ORACLE, ["DATE"], "0001-01-01 00:00:01", datetime(1, 1, 1, 0, 0, 1)),
        (ORACLE, ["TIMESTAMP(9) WITH TIME ZONE"], "2024-01-02 14:00:00.123456000+02:00", NOON_UTC),
        (ORACLE, ["TIMESTAMP(6) WITH LOCAL TIME ZONE"], "2024-01-02 12:00:00.123456000+00:00", NOON_UTC),
        (SNOWFLAKE, ["TIMESTAMP_LTZ"], "2024-01-02 12:00:00.123456000Z", NOON_UTC),
        (SNOWFLAKE, ["NUMBER", 38, 0], 7, Decimal(7)),
        (BIGQUERY, ["NUMERIC(5, 2)"], Decimal("1.500000000"), Decimal("1.5")),
        (BIGQUERY, ["BIGNUMERIC"], WIDE + "1" * 20, WIDE + "1" * 20),
        (BIGQUERY, ["BIGNUMERIC(38, 15)"], WIDE, Decimal(WIDE)),
        (BIGQUERY, ["ARRAY<STRUCT<a INT64>>"], '[{"a":1}]', '[{"a":1}]'),
        (BIGQUERY, ["TIMESTAMP"], NOON_UTC, NOON_UTC),
        (REDSHIFT, ["super"], '{"a":1}', '{"a":1}'),
    ],
)
def test_values_arrive_exactly(dialect, column, fetched, expected):
    assert read(dialect, column, fetched) == [expected, None]


@pytest.mark.parametrize(
    ("dialect", "native", "fetched"),
    [
        (MSSQL, "datetime2", "2024-01-02T12:00:00.1234567"),
        (MSSQL, "time", "12:00:00.0000001"),
        (ORACLE, "DATE", "-0044-03-15 00:00:00"),
        (SNOWFLAKE, "TIMESTAMP_NTZ", "2024-01-02 12:00:00.000000001"),
        (REDSHIFT, "timestamp without time zone", "infinity"),
    ],
)
def test_a_value_without_an_exact_form_fails(dialect, native, fetched):
    with pytest.raises(DataError, match=r"\.t, column v, row 1 of the read"):
        read(dialect, [native], fetched)


def test_an_unknown_type_is_refused_by_name():
    with pytest.raises(ConfigError, match="column v: Nova cannot read SQL Server's sql_variant"):
        read(MSSQL, ["sql_variant"], 1)


@pytest.mark.parametrize(
    ("dialect", "native", "comparison"),
    [
        (MSSQL, "datetime", "[v] >= CAST('2024-01-02 11:59:59' AS datetime2)"),
        (ORACLE, "DATE", "\"v\" >= TO_DATE('2024-01-02 11:59:59', 'YYYY-MM-DD HH24:MI:SS')"),
        (ORACLE, "TIMESTAMP(6) WITH TIME ZONE", "\"v\" >= TIMESTAMP '2024-01-02 11:59:59 +00:00'"),
        (SNOWFLAKE, "TIMESTAMP_TZ", "\"v\" >= CAST('2024-01-02 11:59:59+00:00' AS TIMESTAMP_TZ)"),
        (BIGQUERY, "DATETIME", "`v` >= CAST('2024-01-02 11:59:59' AS DATETIME)"),
    ],
)
def test_a_range_compares_the_bare_column_so_that_an_index_serves(dialect, native, comparison):
    assert comparison in range_condition(dialect, Range("v", NOON), Declared("v", native))


@pytest.mark.parametrize("dialect", [MSSQL, ORACLE, SNOWFLAKE, REDSHIFT, BIGQUERY])
@pytest.mark.parametrize("name", ["a'b", 'a"b', "a]b", "a`b", "a\\'b"])
def test_names_stay_names(dialect, name):
    parsed = sqlglot.parse_one(f"SELECT {dialect.quote(name)}, {dialect.text(name)}", dialect.sqlglot_name)
    assert [each.name for each in parsed.expressions] == [name, name]


def test_redshift_s_statements_on_postgres(postgres):
    postgres.execute(
        "CREATE TABLE t (n numeric(38,15), d date, c time, z timestamptz, r real, b boolean, i int);"
        f"INSERT INTO t SELECT {WIDE}, '1500-01-01', '10:00', '{NOON_UTC}', 0.1, true, "
        "generate_series(1, 2500)"
    )
    with systems.postgres_as_redshift(postgres) as connection:
        found = columns_of(connection)
    single = pa.scalar(0.1, pa.float32()).as_py()
    assert [each[0] for each in found.values()] == [
        Decimal(WIDE),
        date(1500, 1, 1),
        time(10),
        NOON_UTC,
        single,
        True,
        1,
    ]
    assert found["i"] == list(range(1, 2501))


def test_snowflake_s_driver_on_fakesnow(tmp_path):
    with systems.running_fakesnow(tmp_path) as (connection, execute):
        execute(
            "CREATE TABLE t (n number(38,15), i int, z timestamp_tz, c time, d date, b binary, v variant)"
        )
        execute(
            f"INSERT INTO t SELECT '{WIDE}', 9007199254740993, '{NOON_UTC}', '10:00', '9999-12-31', "
            "TO_BINARY('ff', 'HEX'), PARSE_JSON('[1]')"
        )
        with opened(connection) as source:
            row = [*table_of(source, "T").to_pylist()[0].values()]
            assert source.bounds("T", "Z") == (NOON_UTC, NOON_UTC)
            assert len(table_of(source, "T", Range("I", 9007199254740993))) == 1
            assert len(table_of(source, "T", Range("I", 9007199254740994))) == 0
    assert row == [Decimal(WIDE), 9007199254740993, NOON_UTC, time(10), date.max, b"\xff", "[1]"]


def test_redshift_gives_up_on_a_server_that_stays_silent(monkeypatch):
    monkeypatch.setattr("airflow_nova.providers.warehouses.drivers.redshift.CONNECT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"redshift://ann:hunter2@127.0.0.1:{silent.getsockname()[1]}/shop"
        with pytest.raises(UnavailableError, match="time out"), opened(Connection.from_url("shop", url)):
            pass
