"""Every value must be the same from a read and from the log."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv6Address

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from tests.mysql.reading import Follow, read_table

LOOSE = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+09:00'"
TEXT, BYTES, UNSIGNED_LONG = pa.large_string(), pa.large_binary(), pa.decimal128(20, 0)
WIDE = "-" + "9" * 35 + "." + "0" * 29 + "1"
UUID = "123e4567-e89b-12d3-a456-426614174000"
POINT = bytes.fromhex("e6100000 01 01000000 000000000000f03f 0000000000000040")

CASES = [
    ("tinyint(1)", "0, 1, 7, -3", pa.int32(), [0, 1, 7, -3]),
    ("year", "0, 1901, 2155", pa.int32(), [0, 1901, 2155]),
    ("year(2)", "1970, 2069", pa.int32(), [1970, 2069]),
    ("int unsigned", "4000000000", pa.int64(), [4_000_000_000]),
    ("int(8) zerofill", "42", pa.int64(), [42]),
    ("bigint", "9007199254740993", pa.int64(), [9_007_199_254_740_993]),
    ("bigint unsigned", "18446744073709551615", UNSIGNED_LONG, [2**64 - 1]),
    ("bit(1)", "0, 1", pa.int64(), [0, 1]),
    ("bit(64)", "18446744073709551615", UNSIGNED_LONG, [2**64 - 1]),
    ("float", "16777215, 0.1", pa.float32(), [16777215, 0.10000000149011612]),
    ("float(7,2)", "1.1", pa.float32(), [1.100000023841858]),
    ("double", "0.30000000000000004, 5e-324", pa.float64(), [0.30000000000000004, 5e-324]),
    (
        "decimal(26,15)",
        "12345678901.123456789012345",
        pa.decimal128(26, 15),
        [Decimal("12345678901.123456789012345")],
    ),
    ("decimal(65,30)", f"{WIDE}, 0", TEXT, [WIDE, "0." + "0" * 30]),
    ("decimal(40,0) zerofill", "7", TEXT, ["7"]),
    ("date", "'0000-00-00', '0001-01-01'", pa.date32(), [None, date(1, 1, 1)]),
    (
        "datetime",
        "'0000-00-00 00:00:00', '2024-05-06 12:00:00'",
        pa.timestamp("us"),
        [None, datetime(2024, 5, 6, 12)],
    ),
    (
        "timestamp(3) null",
        "'0000-00-00 00:00:00', '2024-05-06 12:00:00.25'",
        pa.timestamp("us", "UTC"),
        [None, datetime(2024, 5, 6, 3, 0, 0, 250_000, UTC)],
    ),
    ("time", "'-01:30:00', '100:00:00'", pa.decimal128(13, 6), [-5400, 360_000]),
    ("time(1)", "'-00:00:00.5'", pa.decimal128(13, 6), [Decimal("-0.5")]),
    ("enum('lo','hi')", "'hi', 'other'", TEXT, ["hi", ""]),
    ("enum('é','ő') character set latin2", "'ő'", TEXT, ["ő"]),
    ("set('x','y')", "'x,y', ''", TEXT, ["x,y", ""]),
    (
        "json",
        """'{"n": 9007199254740993, "s": "a\\\\u0000b"}'""",
        TEXT,
        ['{"n": 9007199254740993, "s": "a\\u0000b"}'],
    ),
    ("char(100)", "'a\\0😀  ', ''", TEXT, ["a\0😀", ""]),
    ("varchar(9) character set latin1", "'é€', X'81', 'a'", TEXT, ["é€", "\x81", "a"]),
    ("varchar(9) character set sjis", "'日本?'", TEXT, ["日本?"]),
    ("char(9) character set utf16", "'😀 a '", TEXT, ["😀 a"]),
    ("text collate utf8mb4_uca1400_ai_ci", "'ü'", TEXT, ["ü"]),
    ("binary(4)", "'a', ''", BYTES, [b"a\0\0\0", bytes(4)]),
    ("point", "ST_GeomFromText('POINT(1 2)', 4326)", BYTES, [POINT]),
    ("blob", "X'00fffb'", BYTES, [b"\0\xff\xfb"]),
    ("uuid", f"'{UUID}'", TEXT, [UUID]),
    ("inet4", "'10.0.0.0'", TEXT, ["10.0.0.0"]),
    ("inet6", "'2001:db8::', '::ffff:1.2.3.4'", TEXT, ["2001:db8::", "::ffff:1.2.3.4"]),
]


def both_ways(mysql, declaration, literals, **options):
    mysql.execute(f"CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v {declaration})")
    follow = Follow(mysql, **options)
    mysql.execute(f"{LOOSE}; INSERT INTO t (v) VALUES {', '.join(f'({each})' for each in literals)}")
    return follow


def test_each_type(mysql):
    columns = ", ".join(f"c{index} {case[0]}" for index, case in enumerate(CASES))
    mysql.execute(f"CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, {columns})")
    follow = Follow(mysql)
    for index, (_, literals, _, values) in enumerate(CASES):
        rows = ", ".join(f"({each})" for each in (literals.split(", ") if len(values) > 1 else [literals]))
        mysql.execute(f"{LOOSE}; INSERT INTO t (c{index}) VALUES {rows}")
    read, logged = read_table(mysql), follow.changes()
    assert logged.select(read.schema.names).schema.equals(read.schema, check_metadata=True)
    start = 0
    for index, (declaration, _, kind, values) in enumerate(CASES):
        expected = [None] * start + values + [None] * (len(read) - start - len(values))
        for table in (read, logged):
            assert (table[f"c{index}"].type, table[f"c{index}"].to_pylist()) == (kind, expected), declaration
        start += len(values)
    assert read.schema.field("c3").metadata == {b"mysql": b"int(10) unsigned"}


def test_zero_dates_become_null_and_are_counted(mysql, caplog):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, d datetime NOT NULL, s timestamp NOT NULL, e date)")
    follow = Follow(mysql)
    mysql.execute(f"{LOOSE}; INSERT INTO t VALUES (1, 0, 0, NULL), (2, 0, 0, NULL)")
    assert read_table(mysql).to_pylist() == [{"id": n, "d": None, "s": None, "e": None} for n in (1, 2)]
    assert follow.story() == {"t": [("insert", n, None, None, None) for n in (1, 2)]}
    counts = [f"{mysql.name}.t, column {name}: zero dates read as NULL: 2" for name in "ds"]
    assert [message.partition(";")[0] for message in caplog.messages] == counts * 2


@pytest.mark.parametrize(
    ("declaration", "literals", "declared", "expected"),
    [
        ("tinyint(1)", ["0", "1"], "boolean", [False, True]),
        ("bit(1)", ["1"], "boolean", [True]),
        ("bigint unsigned", ["5"], "bigint", [5]),
        ("decimal(50,10)", ["-1.25", "0.0000001"], "decimal(12,7)", [Decimal("-1.25"), Decimal("1e-7")]),
        ("decimal(9,8)", ["0.0000001"], "varchar", ["0.00000010"]),
        ("float", ["0.1"], "double", [0.1]),
        ("time(2)", ["'01:02:03.5'"], "time", [time(1, 2, 3, 500_000)]),
        ("time", ["'-01:30:00'", "'100:00:00'"], "varchar", ["-01:30:00", "100:00:00"]),
        ("date", ["'2024-00-31'", "0"], "varchar", ["2024-00-31", "0000-00-00"]),
        (
            "datetime",
            ["'2024-05-06 12:00'", "0"],
            "timestamp with time zone",
            [datetime(2024, 5, 6, 12, tzinfo=UTC), None],
        ),
        ("varchar(20)", ["'2024-05-06'"], "date", [date(2024, 5, 6)]),
        ("varbinary(9)", ["'é'"], "varchar", ["é"]),
    ],
)
def test_declared_types(mysql, declaration, literals, declared, expected):
    follow = both_ways(mysql, declaration, literals, types={"v": declared})
    for table in (read_table(mysql, types={"v": declared}), follow.changes()):
        assert table["v"].to_pylist() == expected
        assert not table.schema.field("v").metadata


@pytest.mark.parametrize(
    ("declaration", "literals", "types", "shown"),
    [
        ("date", ["'2024-01-01'", "'2023-02-30'"], {}, "'2023-02-30'"),
        ("datetime", ["NULL", "'2024-00-01 10:00'"], {}, "'2024-00-01 10:00:00'"),
        ("tinyint(1)", ["1", "7"], {"v": "boolean"}, "'7'"),
        ("decimal(5,2)", ["1", "1.25"], {"v": "decimal(5,1)"}, "1.25'"),
        ("varchar(9) character set cp1250", ["'?'", "X'81'"], {}, "has no exact form"),
    ],
)
def test_a_value_without_an_exact_form_is_named(mysql, declaration, literals, types, shown):
    follow = both_ways(mysql, declaration, literals, types=types)
    with pytest.raises(DataError) as from_read:
        read_table(mysql, types=types)
    [from_log] = follow.story()["t"]
    for message in (str(from_read.value), from_log):
        assert f"{mysql.name}.t, column v, row id = '2': " in message
        assert shown in message


def integers(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def decimals(precision, scale):
    return st.integers(1 - 10**precision, 10**precision - 1).map(lambda n: f"{Decimal(f'{n}e-{scale}'):f}")


SIZES = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
LONGEST_TIME = timedelta(hours=838, minutes=59, seconds=58)
STRATEGIES = {
    "year": st.integers(1901, 2155),
    **{name: integers(bits) for name, bits in SIZES.items()},
    **{f"bit({bits})": st.integers(0, 2**bits - 1) for bits in (3, 8, 17, 63, 64)},
    **{f"{name} unsigned": st.integers(0, 2**bits - 1) for name, bits in SIZES.items()},
    "float": st.floats(width=32, allow_nan=False, allow_infinity=False),
    "double": st.floats(allow_nan=False, allow_infinity=False),
    **{
        f"decimal({p},{s})": decimals(p, s)
        for p, s in ((1, 0), (4, 4), (18, 9), (38, 11), (38, 38), (65, 30))
    },
    "date": st.dates(),
    **{f"datetime({digits})": st.datetimes() for digits in range(7)},
    **{f"timestamp({d}) null": st.datetimes(datetime(1970, 1, 2), datetime(2038, 1, 18)) for d in range(7)},
    **{f"time({digits})": st.timedeltas(-LONGEST_TIME, LONGEST_TIME) for digits in range(7)},
    **dict.fromkeys(("char(3)", "char(255)", "varchar(70)", "tinytext", "longtext"), st.text(max_size=70)),
    **{
        f"varchar(40) character set {name}": st.text(max_size=20)
        for name in ("latin1", "ascii", "gbk", "utf32")
    },
    **dict.fromkeys(("binary(5)", "varbinary(300)", "mediumblob"), st.binary(max_size=300)),
    f"enum({', '.join(repr(f'e{n}') for n in range(300))})": st.integers(1, 300),
    f"set({', '.join(repr(f's{n}') for n in range(64))})": st.integers(0, 2**64 - 1),
    "uuid": st.uuids().map(str),
    "inet6": st.integers(0, 2**128 - 1).map(lambda n: str(IPv6Address(n))),
}


def test_the_log_gives_the_values_that_a_read_gives(mysql):
    columns = ", ".join(f"c{index} {declaration}" for index, declaration in enumerate(STRATEGIES))
    mysql.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    follow = Follow(mysql)

    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(*(each | st.none() for each in STRATEGIES.values())), min_size=1, max_size=5))
    def check(rows):
        numbered = [(number, *row) for number, row in enumerate(rows)]
        mysql.execute(f"{LOOSE}; INSERT INTO t VALUES {', '.join(['%s'] * len(rows))}", numbered)
        read = read_table(mysql)
        mysql.execute("DELETE FROM t")
        assert follow.changes().select(read.schema.names).to_pylist() == read.to_pylist() * 2

    check()
