from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.errors import DataError
from airflow_nova.providers.files.column_types import type_name
from tests.files.reading import load

TEXT = object()
INFERRED = [
    (["1", " -2 ", "+3", ""], "bigint", [1, -2, 3, None]),
    (["9007199254740993", "-9223372036854775808"], "bigint", [9007199254740993, -(2**63)]),
    (["9223372036854775808"], "decimal(38,0)", [2**63]),
    (["12345678901.123456789012345"], "decimal(38,15)", [Decimal("12345678901.123456789012345")]),
    (["1.234", "2"], "decimal(18,3)", [Decimal("1.234"), 2]),
    (["1,234", "1,234,567", "12,34,567"], "bigint", [1234, 1234567, 1234567]),
    (["1\u202f234,5", "\u22122"], "decimal(18,1)", [1234.5, -2]),
    (["(1.5)", "2.5-", "1'000"], "decimal(18,1)", [-1.5, -2.5, 1000]),
    (["1e-07", "0.1", "1.7976931348623157E+308"], "double", [1e-07, 0.1, 1.7976931348623157e308]),
    (["TRUE", "false"], "boolean", [True, False]),
    (["2024/1/2", "3 Feb 2024", "March 4th, 2024"], "date", [date(2024, m, m + 1) for m in (1, 2, 3)]),
    (["2024-01-02", "2024-01-02T03:04"], "timestamp", [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]),
    (["1/31/2024 12:05 AM"], "timestamp", [datetime(2024, 1, 31, 0, 5)]),
    (["2024-01-02 03:04:05.123456000"], "timestamp", [datetime(2024, 1, 2, 3, 4, 5, 123456)]),
    (["2024-01-02T03:00:00+01:00"], "timestamp with time zone", [datetime(2024, 1, 2, 2, tzinfo=UTC)]),
    (["9:30:00", "1:15 pm"], "time", [time(9, 30), time(13, 15)]),
    *(
        (values, "varchar", TEXT)
        for values in [
            ["1", "0042"],
            ["1", "NA", "null"],
            ["1", "0x10"],
            ["+4917012345678"],
            ["12E3"],
            ["192.168.100.200"],
            ["1" * 39],
            ["1e-7", "9007199254740993"],
            ["1.5e999"],
            ["1.5", "1,5"],
            ["yes", "no"],
            ["10:30"],
            ["2024-02-30"],
            ["31/01/2024", "01/31/2024"],
            ["2024-01-02 03:04:05.123456789"],
            ["2024-01-02 03:04:05", "2024-01-02 03:04:05Z"],
            [""],
        ]
    ),
]


def column(folder, values, declared=None, delimiter=",", **options):
    content = f"k{delimiter}v\n" + "".join(f'x{delimiter}"{value}"\n' for value in values)
    return load(folder, {"t.csv": content}, {"v": declared} if declared else {}, **options)["v"]


@pytest.mark.parametrize(("values", "kind", "expected"), INFERRED)
def test_inferred(tmp_path, values, kind, expected):
    found = column(tmp_path, values)
    assert (type_name(found.type), found.to_pylist()) == (kind, values if expected is TEXT else expected)


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("42", {"declared": "varchar"}, "42"),
        ("0042", {"declared": "integer"}, 42),
        ("1.00", {"declared": "bigint"}, 1),
        ("1.5e2", {"declared": "decimal(4,1)"}, 150),
        ("-0.50", {"declared": "decimal(1,1)"}, -0.5),
        ("-inf", {"declared": "double"}, float("-inf")),
        ("Yes", {"declared": "boolean"}, True),
        ("10:30", {"declared": "time"}, time(10, 30)),
        ("2024-01-02 00:00", {"declared": "date"}, date(2024, 1, 2)),
        ("1/2/70", {"declared": "date", "dateOrder": "dmy"}, date(1970, 2, 1)),
        ("01/02/2024", {"dateOrder": "mdy"}, date(2024, 1, 2)),
        ("01/02/2024", {"declared": "varchar"}, "01/02/2024"),
        ("1.234", {"decimalMark": ","}, 1234),
        ("1,234", {"decimalMark": ","}, Decimal("1.234")),
    ],
)
def test_options_say_how_to_read_a_value(tmp_path, value, options, expected):
    assert column(tmp_path, [value], **options).to_pylist() == [expected]


@pytest.mark.parametrize(
    ("value", "options", "fix"),
    [
        ("01/02/2024", {}, "`dateOrder` to dmy or mdy"),
        ("01/02/2024", {"declared": "date"}, "`dateOrder`"),
        ("31-Jan-24", {}, "has no century"),
        ("1,234", {}, "`decimalMark`"),
        ("1.234", {"delimiter": ";"}, "`decimalMark`"),
        ("1.5", {"declared": "bigint"}, "does not fit bigint"),
        ("2147483648", {"declared": "integer"}, "does not fit integer"),
        ("1" * 38, {"declared": "decimal(38,5)"}, r"does not fit decimal\(38,5\)"),
        ("1.25", {"declared": "decimal(5,1)"}, "does not fit"),
        ("1e39", {"declared": "real"}, "does not fit real"),
        ("1e-400", {"declared": "double"}, "does not fit double"),
        ("2024-01-02 03:04", {"declared": "date"}, "does not fit date"),
        ("2024-01-02 03:04Z", {"declared": "timestamp"}, "does not fit timestamp"),
        ("2024-01-02 03:04", {"declared": "timestamp with time zone"}, "does not fit timestamp with"),
    ],
)
def test_no_value_is_guessed_or_cut(tmp_path, value, options, fix):
    with pytest.raises(DataError, match=f"^t.csv, line 3, column 'v': '{value}' .*{fix}"):
        column(tmp_path, ["", value, ""], **options)


def test_other_columns_settle_a_notation(tmp_path):
    german = load(tmp_path, {"t.csv": "a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n"}).to_pylist()
    assert german == [{"a": 1234, "b": 0.5, "c": date(2024, 2, 1), "d": date(2024, 1, 31)}]
    lists = load(tmp_path, {"t.csv": 'a,b,c\n1.125,0.5,"1,2"\n'}).to_pylist()
    assert lists == [{"a": 1.125, "b": 0.5, "c": "1,2"}]
    with pytest.raises(DataError, match="`decimalMark`"):
        load(tmp_path, {"t.csv": 'a,c\n1.125,"1,2"\n'})


@settings(max_examples=60)
@given(
    st.lists(st.decimals(-(10**20), 10**20, places=7), min_size=1)
    | st.lists(st.integers(-(10**37), 10**37), min_size=1),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_numbers_keep_every_digit_in_any_notation(folder, numbers, marks):
    numbers = [*numbers, 1]
    spelt = [format(Decimal(number), ",f").translate(str.maketrans(",.", marks)) for number in numbers]
    assert column(folder, spelt, decimalMark=marks[1]).to_pylist() == numbers


@settings(max_examples=40)
@given(
    st.lists(st.datetimes(datetime(1000, 1, 1)), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f", "%d.%m.%Y %H:%M:%S,%f", "%a, %d %b %Y %I:%M:%S.%f %p"]),
)
def test_timestamps_survive_any_spelling(folder, moments, spelling):
    spelt = [moment.strftime(spelling) for moment in moments]
    assert column(folder, spelt, dateOrder="dmy").to_pylist() == moments
