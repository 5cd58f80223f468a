import datetime as dt
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from airflow_nova.providers.text_values import Unfit, decode
from tests.postgres.reading import read_table

TEXT = pa.large_string()
INF, NAN = float("inf"), float("nan")
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MOMENT = dt.datetime(2024, 2, 3, 4, 5, 6, 120000)

# Declaration: (Arrow type, {input: value that arrives}).
CASES = {
    "smallint": (pa.int32(), {"-32768": -32768}),
    "integer": (pa.int32(), {"-2147483648": -(2**31)}),
    "bigint": (pa.int64(), {"9007199254740993": 2**53 + 1, "-9223372036854775808": -(2**63)}),
    "oid": (pa.int64(), {"4294967295": 2**32 - 1}),
    "real": (pa.float32(), {"1.0000001": 1 + 2**-23, "NaN": NAN, "-Infinity": -INF, "1e-45": 2**-149}),
    "float8": (pa.float64(), {"0.30000000000000004": 0.1 + 0.2, "Infinity": INF, "NaN": NAN, "-0": -0.0}),
    "numeric(38,10)": (
        pa.decimal128(38, 10),
        {f"-{'9' * 28}.{'9' * 10}": Decimal(f"-{'9' * 28}.{'9' * 10}")},
    ),
    "numeric(5)": (pa.decimal128(5, 0), {"100": Decimal(100), "0": Decimal(0)}),
    "numeric(3,-2)": (pa.decimal128(5, 0), {"99900": Decimal(99900)}),
    "numeric(2,4)": (pa.decimal128(4, 4), {"0.0099": Decimal("0.0099")}),
    "numeric(50,1)": (TEXT, {"1": "1.0"}),
    "numeric": (TEXT, {"12345678901.123456789012345": "12345678901.123456789012345", "NaN": "NaN"}),
    "money": (pa.decimal128(19, 2), {"-92233720368547758.08": Decimal("-92233720368547758.08")}),
    "boolean": (pa.bool_(), {"yes": True, "no": False}),
    "date": (pa.date32(), {"0001-01-01": dt.date.min, "2024-02-03": MOMENT.date()}),
    "time": (
        pa.time64("us"),
        {"23:59:59.999999": dt.time.max, "04:05:06.12": MOMENT.time(), "0:0": dt.time()},
    ),
    "timetz": (TEXT, {"04:05:06+05:30": "04:05:06+05:30"}),
    "timestamp": (
        pa.timestamp("us"),
        {str(value): value for value in (MOMENT, dt.datetime.min, dt.datetime.max)},
    ),
    "timestamptz": (pa.timestamp("us", "UTC"), {"2024-02-03 06:05:06.12+02": MOMENT.replace(tzinfo=dt.UTC)}),
    "interval": (TEXT, {"1 year -2 days 03:00:00.000001": "P1Y-2DT3H0.000001S"}),
    "char(3)": (TEXT, {"a": "a  "}),
    "text": (TEXT, {text: text for text in ("", "NULL", "\\N", "a\tb\r\nc\\", ' "é😀", {}', "\\.")}),
    "bytea": (pa.large_binary(), {"\\x005cff": b"\0\\\xff", "": b""}),
    "uuid": (TEXT, {UUID: UUID}),
    "json": (TEXT, {'{"a":\t"\\n", "a": 1.10}': '{"a":\t"\\n", "a": 1.10}', "null": "null"}),
    "jsonb": (TEXT, {"[9007199254740993.1]": "[9007199254740993.1]"}),
    "inet": (TEXT, {"10.0.0.1": "10.0.0.1", "::1/64": "::1/64"}),
    "cidr": (TEXT, {"10.0.0.0/8": "10.0.0.0/8"}),
    "macaddr": (TEXT, {"08002b010203": "08:00:2b:01:02:03"}),
    "int4range": (TEXT, {"[1,2]": "[1,3)", "empty": "empty"}),
    "tstzrange": (TEXT, {"[2024-02-03 02:00+02,)": '["2024-02-03 00:00:00+00",)'}),
    "bit(4)": (TEXT, {"0010": "0010"}),
    "mood": (TEXT, {"so, so": "so, so"}),
    "pair": (TEXT, {"(1,a b)": '(1,"a b")'}),
    "net_price": (pa.decimal128(6, 2), {"1.5": Decimal("1.50")}),
}
OWN_TYPES = """
    CREATE TYPE mood AS ENUM ('so, so');
    CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN price AS numeric(6,2);
    CREATE DOMAIN net_price AS price;
"""
ODD_SETTINGS = {
    "DateStyle": "German",
    "IntervalStyle": "sql_standard",
    "TimeZone": "Asia/Kathmandu",
    "bytea_output": "escape",
    "extra_float_digits": "-10",
    "client_encoding": "LATIN1",
    "standard_conforming_strings": "off",
    "default_transaction_isolation": "serializable",
}


@pytest.mark.parametrize("role_settings", [{}, ODD_SETTINGS], ids=["default", "odd"])
def test_every_type_arrives_exactly_alone_and_in_an_array(postgres, role_settings):
    reader = postgres.create_role()
    postgres.execute(OWN_TYPES + f"GRANT pg_read_all_data TO {reader.user}")
    for name, value in role_settings.items():
        postgres.execute(f"ALTER ROLE {reader.user} SET {name} = '{value}'")
    for number, (declaration, (kind, values)) in enumerate(CASES.items()):
        postgres.execute(
            f"CREATE TABLE t{number} (v {declaration}, a {declaration}[]);"
            f"INSERT INTO t{number} SELECT v, ARRAY[v, NULL] "
            f"FROM (SELECT unnest(%s::text[])::{declaration} v) s",
            [[*values, None]],
        )
        table = read_table(reader, f"t{number}")
        expected = [*values.values(), None]
        assert table.schema.types == [kind, pa.large_list(kind)], declaration
        expected_rows = pa.table([expected, [[v, None] for v in expected]], schema=table.schema)
        assert repr(table.to_pylist()) == repr(expected_rows.to_pylist()), declaration


@st.composite
def decimal_columns(draw):
    precision = draw(st.integers(1, 38))
    scale, most = draw(st.integers(0, precision)), 10**precision - 1
    # Round numbers have digits that Postgres leaves out, and powers of two test the carry.
    edges = [sign * base**n for sign in (1, -1) for base in (2, 10) for n in range(127) if base**n <= most]
    unscaled = st.integers(-most, most) | st.sampled_from([0, most, -most, *edges])
    values = st.lists(st.none() | unscaled.map(lambda n: Decimal(f"{n}e-{scale}")), min_size=1, max_size=30)
    return precision, scale, draw(values)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(column=decimal_columns())
def test_decimals_of_every_precision_and_scale(postgres, column):
    precision, scale, values = column
    postgres.execute(
        f"DROP TABLE IF EXISTS t; CREATE TABLE t (v numeric({precision},{scale}));"
        "INSERT INTO t SELECT unnest(%s::numeric[])",
        [values],
    )
    assert read_table(postgres)["v"].to_pylist() == values


def test_unusual_arrays(postgres):
    postgres.execute("""
        CREATE DOMAIN tags AS varchar(5)[];
        CREATE TABLE t (grid text[][], tags tags, boxes box[], nested tags[], vector int2vector);
        INSERT INTO t VALUES ('{{a,"}"},{NULL,"{"}}', '{a}', '{(1,1),(0,0);(2,2),(0,0)}', '{"{a}"}', '1 2'),
                             ('{}', '{}', NULL, NULL, NULL)
    """)
    assert read_table(postgres).to_pydict() == {
        "grid": [[["a", "}"], [None, "{"]], []],
        "tags": [["a"], []],
        "boxes": ["{(1,1),(0,0);(2,2),(0,0)}", None],
        "nested": [["{a}"], None],
        "vector": ["1 2", None],
    }


@pytest.mark.parametrize("text", ["12000-01-01", "0044-03-15 BC", "0001-02-29 BC", "4713-01-01 BC"])
def test_far_dates_arrive_exactly(postgres, text):
    postgres.execute(f"""
        CREATE TABLE t AS SELECT d, ARRAY[d] a, d + time '01:02:03.4' s, (d + time '01:02:03.4+00') z
        FROM (VALUES (date '2020-01-01'), ('{text}')) v (d)
    """)
    table = read_table(postgres)
    arrived = [table["d"].cast("int32"), table["a"].combine_chunks().values.cast("int32")]
    arrived += [table["s"].cast("int64"), table["z"].cast("int64")]
    assert list(zip(*(column.to_pylist() for column in arrived), strict=True)) == postgres.execute("""
        SELECT extract(epoch FROM d) / 86400, extract(epoch FROM a[1]) / 86400,
               extract(epoch FROM s) * 1000000, extract(epoch FROM z) * 1000000 FROM t
    """)


@pytest.mark.parametrize(
    ("declaration", "text"),
    [
        ("date", "infinity"),
        ("timestamp", "-infinity"),
        ("timestamptz", "infinity"),
        ("timestamp", "294276-01-01 00:00:00"),
        ("time", "24:00:00"),
        ("numeric(5,2)", "NaN"),
        ("date[]", "{2020-01-01,infinity}"),
        ("int[]", "{{1},{2}}"),
        ("int[][]", "{1}"),
        ("text[]", "[0:1]={a,b}"),
    ],
)
def test_a_value_that_iceberg_cannot_hold_is_named_and_loads_as_text(postgres, declaration, text):
    postgres.execute(f"""
        CREATE TABLE t (id int PRIMARY KEY, day date, v {declaration});
        INSERT INTO t VALUES (10, '2020-01-01', NULL), (20, NULL, '{text}'), (30, NULL, NULL)
    """)
    with pytest.raises(DataError, match=r"public\.t, column v, row id = '20': .*\{v: varchar\}"):
        read_table(postgres)
    assert read_table(postgres, types={"v": "varchar"})["v"].to_pylist() == [None, text, None]


@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_a_row_without_a_key_is_named_by_its_place(postgres, monkeypatch, kind):
    monkeypatch.setattr("airflow_nova.providers.postgres.copy_rows.CHUNK_BYTES", 1000)
    postgres.execute(f"""
        CREATE TABLE t AS SELECT (CASE n WHEN 700 THEN 'infinity' ELSE '2020-01-01' END)::{kind} v
        FROM generate_series(1, 900) n;
        CREATE VIEW seen AS TABLE t
    """)
    [(place,)] = postgres.execute("SELECT ctid FROM t WHERE v = 'infinity'")
    with pytest.raises(DataError) as error:
        read_table(postgres)
    assert f"column v, row ctid = '{place}'" in str(error.value)
    with pytest.raises(DataError, match="column v, row 700:"):
        read_table(postgres, "seen")


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        ("1.50::numeric", "decimal(5,1)", Decimal("1.5")),
        ("1.55::numeric", "decimal(5,1)", DataError),
        ("100::numeric", "decimal(3,1)", DataError),
        ("100.00::numeric", "integer", 100),
        ("100::numeric", "integer", 100),
        ("1.5::numeric", "bigint", DataError),
        ("3000000000", "integer", DataError),
        ("1e-7::float8", "decimal(9,8)", Decimal("1e-7")),
        ("0.1::numeric", "double", 0.1),
        ("1e400::numeric", "double", DataError),
        ("'0042'::text", "integer", 42),
        ("''::text", "integer", DataError),
        ("1", "boolean", True),
        ("7", "boolean", DataError),
        ("42", "varchar", "42"),
        ("1234.5::money", "varchar", "1234.50"),
        ("timestamp '2024-02-03'", "date", MOMENT.date()),
        ("timestamp '2024-02-03 01:00'", "date", DataError),
        ("date '2024-02-03'", "timestamp", dt.datetime(2024, 2, 3)),
        ("'2024-02-03T01:35:06.12-02:30'::text", "timestamp with time zone", MOMENT.replace(tzinfo=dt.UTC)),
        ("'2024-02-30'::text", "date", DataError),
        ("'2024-02-03 04:05:06.1234567'::text", "timestamp", DataError),
    ],
)
def test_a_declared_type_converts_without_rounding(postgres_server, value, declared, expected):
    postgres_server.execute(
        f'DROP TABLE IF EXISTS declared; CREATE TABLE declared AS SELECT {value} "theValue"'
    )
    options = {"table": "declared", "types": {"the_value": declared}}
    if expected is DataError:
        with pytest.raises(DataError, match="column theValue, row"):
            read_table(postgres_server, **options)
    else:
        assert read_table(postgres_server, **options)[0].to_pylist() == [expected]


@pytest.mark.parametrize(
    ("encoding", "good", "bad"), [("WIN1252", "80", "81"), ("SQL_ASCII", "e282ac", "e9")]
)
def test_text_in_another_encoding(postgres_server, encoding, good, bad):
    database = postgres_server.create_database(f"ENCODING '{encoding}' TEMPLATE template0")
    database.execute(f"""
        CREATE TABLE t (id int PRIMARY KEY, fine text, v text);
        INSERT INTO t VALUES (1, '', convert_from('\\x{good}', '{encoding}')),
                             (2, '', convert_from('\\x{bad}', '{encoding}'))
    """)
    assert read_table(database, where="id = 1")["v"].to_pylist() == ["€"]
    with pytest.raises(DataError, match=r"public\.t, column v, row id = '2'"):
        read_table(database)


awkward = st.sampled_from([*"\\\t\n\r\b\f\v\"',{} Nnx^#\ufeff\x1f\x85\u2028", "NULL", "\\N", "\\."])
texts = st.none() | st.lists(awkward | st.characters(codec="utf-8", min_codepoint=1), max_size=6).map("".join)


@pytest.mark.parametrize("kind", ["text", "varchar(99)"])
@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(texts, st.none() | st.lists(texts, max_size=4)), max_size=12))
@example(rows=[("\ufeffa", [])])
@example(rows=[("x^", None)])
@example(rows=[(None, None), (None, None)])
@example(rows=[("a\r", ["\n"]), ("\n\n", None), (None, None), ('"', []), ("\\.", None), (" ", None)])
@example(rows=[("", [""]), ("", ["NULL"]), (None, [None]), ("", ["\\"])])
def test_awkward_text_and_arrays(postgres, kind, rows):
    postgres.execute(
        f"DROP TABLE IF EXISTS t; CREATE TABLE t (v {kind}, a text[]);"
        + "INSERT INTO t VALUES (%s, %s::text[]);" * len(rows),
        [value for row in rows for value in row],
    )
    assert [tuple(row.values()) for row in read_table(postgres).to_pylist()] == rows
    assert read_table(postgres, exclude=["a"])["v"].to_pylist() == [text for text, _ in rows]


@settings(max_examples=50)
@given(moments=st.lists(st.none() | st.datetimes(), max_size=5), zone=st.sampled_from(["", "+00"]))
def test_timestamps_are_the_same_by_the_quick_way_and_beside_an_unusual_one(moments, zone):
    def spelt(moment):
        return f"{moment.isoformat(' ', 'microseconds').rstrip('0').rstrip('.')}{zone}"

    text = [moment and spelt(moment) for moment in moments]
    for unusual in ([], ["2024-02-03T04:05"]):
        decoded = decode(pl.Series(text + unusual, dtype=pl.String), pa.timestamp("us"))
        assert decoded.to_pylist()[: len(moments)] == moments
    for impossible in ("2023-02-29 00:00:00", "2024-01-01 24:00:00", "2024-01-01 23:59:60"):
        with pytest.raises(Unfit) as unfit:
            decode(pl.Series([*text, impossible + zone]), pa.timestamp("us"))
        assert unfit.value.index == len(text)
