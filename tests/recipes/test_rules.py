import re
import uuid
from contextlib import closing, suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.governance.rules.chain import Rulebook
from airflow_nova.governance.rules.conversion import Notations, convert, stripped
from airflow_nova.governance.rules.evaluator import Evaluator
from airflow_nova.governance.rules.expressions import compile_expression
from airflow_nova.governance.rules.kernels import kernel_for
from airflow_nova.governance.rules.python_process import Memo
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.providers.files.column_types import Notation, from_text
from tests.recipes.running import counts, recipe_of, rejections, rows, run


@pytest.fixture
def judge(tmp_path):
    """For each value, what it becomes, or `!rule: message`."""

    def judge(values, kind="varchar", rules=(), notations=Notations(), **keys):  # noqa: B008
        own = {f"r{index}": rule for index, rule in enumerate(rules)}
        recipe = recipe_of({"x": {"type": kind, "rules": list(own)}}, rules=own, **keys)
        with closing(Rulebook(recipe, tmp_path)) as book:
            results, verdicts = book.chain("x").run(pa.array(values), notations)
        reasons = [f"!{reason.rule}: {reason.message}" for reason in verdicts.reasons]
        return [
            reasons[code - 1] if code else v
            for v, code in zip(results.to_pylist(), verdicts.codes, strict=True)
        ]

    return judge


MISFIT, DOUBT = "!type: is not exactly", "!type: could"
CONVERSIONS = {
    "integer": {
        " 42 ": 42,
        "007": 7,
        "+3": 3,
        "1,234,567": 1234567,
        "5.0": 5,
        "5.5": MISFIT,
        "x": MISFIT,
        "": None,
    }
    | {"2147483647": 2**31 - 1, "2147483648": MISFIT, "-2147483648": -(2**31), "1.000": DOUBT, "1e3": 1000},
    "bigint": {"9223372036854775807": 2**63 - 1, "9223372036854775808": MISFIT, "9" * 60: MISFIT},
    "decimal(6,2)": {"1.5": Decimal("1.5"), "1,5": Decimal("1.5"), "1.234,50": Decimal("1234.5"), "(7)": -7}
    | {"0.005": MISFIT, "10000": MISFIT, "1.230": DOUBT, "1,234": DOUBT, "0.120": Decimal("0.12")},
    "double": {"1.5e3": 1500, "1e999": MISFIT, "1e-999": MISFIT, "0": 0, "1.2.3": MISFIT},
    "boolean": {"Yes": True, "0": False, "maybe": MISFIT},
    "date": {"2024-02-29": date(2024, 2, 29), "2023-02-29": MISFIT, "31.01.2024": date(2024, 1, 31)}
    | {
        "1/31/2024": date(2024, 1, 31),
        "01/02/2024": DOUBT,
        "02/02/2024": date(2024, 2, 2),
        "0000-01-01": MISFIT,
    }
    | {"7 Jan 2020": date(2020, 1, 7), "7 Foo 2020": MISFIT, "2024-01-01 10:00": MISFIT, "soon": MISFIT},
    "timestamp": {"2024-01-01 1:15 pm": datetime(2024, 1, 1, 13, 15), "2024-01-01": datetime(2024, 1, 1)}
    | {"2024-01-01 25:00": MISFIT, "2024-01-01 13:00 pm": MISFIT, "2024-01-01 10:00Z": MISFIT},
    "timestamp with time zone": {"2024-01-01T10:00+02:00": datetime(2024, 1, 1, 8, tzinfo=UTC)}
    | {"2024-01-01 10:00": MISFIT, "2024-01-01 10:00+99": MISFIT},
    "time": {"9:05": time(9, 5), "10:61": MISFIT},
}


@pytest.mark.parametrize("kind", CONVERSIONS)
def test_text_takes_a_type_exactly_or_is_rejected(judge, kind):
    cases = CONVERSIONS[kind]
    found = judge(list(cases), kind)
    starts = [next((s for s in (MISFIT, DOUBT) if str(value).startswith(s)), value) for value in found]
    assert dict(zip(cases, starts, strict=True)) == cases
    # No value's fate depends on its neighbours.
    assert [judge([text], kind)[0] for text in cases] == found


NUMBERS = st.from_regex(r"[-+(]?[0-9]{0,11}([., ][0-9]{1,4}){0,2}(e-?[0-9]{1,3})?[-)]?", fullmatch=True)
MOMENTS = st.from_regex(
    r"([12]0[0-9]{2}|[0-3]?[0-9])[-/.]([01]?[0-9]|Feb)[-/.]([0-3][0-9]|2024)([ T][0-2][0-9]:[0-6]0( pm|Z)?)?",
    fullmatch=True,
)


@settings(max_examples=60)
@given(
    st.tuples(st.sampled_from(["integer", "bigint", "decimal(9,2)", "real"]), st.lists(NUMBERS, min_size=8))
    | st.tuples(
        st.sampled_from(["date", "timestamp", "timestamp with time zone"]), st.lists(MOMENTS, min_size=8)
    ),
    st.sampled_from(".,"),
    st.sampled_from(["dmy", "mdy", "ymd"]),
)
def test_a_value_converts_as_a_load_converts_it(column, mark, order):
    kind, texts = arrow_type(column[0]), stripped(pa.array(column[1]))[1:]

    def loaded(text):
        with suppress(ValueError):
            return from_text(pa.array([text], pa.string()), kind, Notation(mark, order))[0].as_py()

    found = convert(texts, kind, Notations((mark,), (order,))).values
    assert found.to_pylist() == list(map(loaded, texts.to_pylist()))


def test_a_declared_notation_settles_doubt_and_spares_computed_numbers(judge):
    german = Notations((",",), ("dmy",))
    assert judge(["01/02/2024"], "date", notations=german) == [date(2024, 2, 1)]
    assert judge(["1.234"], "double", notations=german) == [1234]
    for rule in (
        {"value": "value / 1000"},
        {"python": "def rule(v): return True, v / 1000, ''", "type": "double"},
    ):
        assert judge(["1.234"], "double", [rule, {"value": "trim(value)"}], german) == [1.234]


def test_typed_values_are_never_rounded(judge):
    assert judge([1.0, 1.5, 1e19], "bigint") == [1, *[f"{MISFIT} a value of the type bigint"] * 2]
    assert judge([datetime(2024, 1, 1), datetime(2024, 1, 1, 1)], "date")[0] == date(2024, 1, 1)
    assert judge([datetime(2024, 1, 1, 1)], "date")[0].startswith(MISFIT)
    identifier = uuid.UUID(int=2**100 + 7)
    assert judge(pa.array([None, None, identifier.bytes], pa.uuid())[1:]) == [None, str(identifier)]


def test_a_value_that_breaks_a_rule_s_sql_rejects_only_itself(judge):
    cannot = "!r0: the rule could not process this value"
    halving = {"value": "nullif(100 / CAST(value AS integer), 1)"}
    assert judge(["5", "0", "x", None, "100"], "integer", [halving]) == [20, cannot, cannot, None, None]
    # The engine refuses \b on other than ASCII, in a way that TRY does not catch.
    assert judge(["a", "é", "b"], rules=[{"valid": r"regexp_like(value, '\ba')"}]) == [
        "a",
        cannot,
        "!r0: breaks the rule r0",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "value IS NOT NULL",
        "replace(value, 'aa', '')",
        "replace(value, '''', 'é'', '')')",
        r"regexp_like(value, '^.\d+$')",
        "regexp_like(value, '(?i)É|b''')",
    ],
)
def test_arrow_s_shortcuts_give_the_engine_s_answers(text, tmp_path):
    expression = compile_expression(text, {"value": "varchar"})
    values = pa.record_batch({"value": [None, "", "aaa", "é12", "a1\n", "\n1", "b'", "😀7"]})
    assert kernel_for(expression.sql)
    with closing(Evaluator(tmp_path)) as evaluator:
        quick, slow = evaluator.evaluate([expression, expression._replace(sql=f"({expression.sql})")], values)
    assert quick.values == slow.values


def test_a_random_value_is_drawn_for_each_row(judge):
    filling = {"value": "coalesce(value, CAST(uuid() AS varchar))", "nulls": True}
    assert len(set(judge(pa.nulls(5000, pa.string()), rules=[filling]))) == 5000


PYTHON = """
import os
def rule(value):
    print(value)
    if value == "exit": raise SystemExit
    if value == "shape": return True
    if value == "secret": return True, os.environ.get("AIRFLOW_CONN_X", "unseen"), ""
    return int(value) > 0, int(value) * 2, f"{value} is small"
"""


def test_python_rules_give_values_and_messages_and_see_no_secrets(judge, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_X", "seen")
    doubled, small, raised, left, shape, secret, empty = judge(
        ["4", "0", "x", "exit", "shape", "secret", " "], rules=[{"python": PYTHON}]
    )
    assert (doubled, small, secret, empty) == ("8", "!r0: 0 is small", "unseen", None)
    assert ("ValueError" in raised, "SystemExit" in left, "must return" in shape) == (True, True, True)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import nothing_such", "does not load: ModuleNotFoundError"),
        ("import os; os._exit(3)", "ended, with 3"),
    ],
)
def test_python_that_cannot_run_fails_the_run(code, expected):
    recipe = recipe_of("x: {rules: [py]}", rules={"py": {"python": code}})
    assert expected in run(recipe, {"a.csv": "x\na\n"}).error


def test_a_python_rule_runs_once_for_each_distinct_value_of_a_run(tmp_path):
    log = tmp_path / "calls"
    code = f"log = open({str(log)!r}, 'a', 1)\ndef rule(v): return True, v, print(v, file=log)"
    recipe = recipe_of("{x: {rules: [py]}, y: {rules: [required, py]}}", rules={"py": {"python": code}})
    values = ["a", " b", "b ", "c"] * 140_000
    assert counts(run(recipe, {"a.parquet": {"x": values, "y": values}})) == (560_000, 560_000, 0, 0)
    assert sorted(log.read_text().split()) == ["a", "b", "c"]


def test_outcomes_are_remembered_beyond_memory(monkeypatch):
    monkeypatch.setattr("airflow_nova.governance.rules.python_process._CHARACTERS_IN_MEMORY", 600)
    memo, calls, texts = Memo(), [], [*"abcdef", None]
    found = [memo.get("r", text, lambda t: calls.append(t) or (t, False, None)) for text in texts * 2]
    assert (calls, found) == (texts, [(text, False, None) for text in texts * 2])


def test_many_rules_over_many_columns():
    rules = {f"r{n}": {"valid": f"value <> 'bad{n}'", "value": f"value || '-{n}'"} for n in range(500)}
    elements = {f"c{n}": {"rules": [f"r{n % 500}"]} for n in range(2000)}
    columns = {name: ["ok", "bad499" if name == "c1999" else "fine"] for name in elements}
    assert counts(run(recipe_of(elements, rules=rules), {"a.parquet": columns})) == (2, 1, 1, 0)
    assert rows() == [tuple(f"ok-{n % 500}" for n in range(2000))]
    assert rejections("_nova_element", "_nova_rule") == [(2, "c1999", "r499")]


# Each rule beside the same in plain Python, which returns (valid, value) or raises.
def _number(text):
    if not re.fullmatch(r"-?\d+", text):
        raise ValueError
    return int(text)


SPELLINGS = {"a": "A", "b": "b", "ab": "b"}
ORACLES = {
    "required": (None, lambda v: (v is not None, v)),
    "upper_case": (None, lambda v: (True, v.upper())),
    "single_spaces": (None, lambda v: (True, re.sub(" +", " ", v))),
    "short": ({"valid": "length(value) < 3"}, lambda v: (len(v) < 3, v)),
    "no_a": ({"value": "replace(value, 'a', '')"}, lambda v: (True, v.replace("a", ""))),
    "or_one": ({"value": "coalesce(value, '1')", "nulls": True}, lambda v: (True, v or "1")),
    "inverse": ({"value": "12 / value", "type": "integer"}, lambda v: (True, str(int(12 / _number(v))))),
    "listed": ({"list": "l"}, lambda v: (v.lower() in SPELLINGS, SPELLINGS.get(v.lower()))),
    "reverse": ({"python": "def rule(v): return v[1] != 'b', v[::-1], ''"}, lambda v: (v[1] != "b", v[::-1])),
}
CELLS = st.sampled_from(
    [None, "", " ", "a", " A", "ab", "b", "a  b", "ba ", "0", "1", " 3", "-4", "12", "a7"]
)
ELEMENTS = st.tuples(
    st.sampled_from(["varchar", "varchar", "integer"]), st.lists(st.sampled_from([*ORACLES]), max_size=3)
)


def cleaned(value, kind, rules):
    value = (value or "").strip() or None
    for name in rules:
        if value is not None or name in ("required", "or_one"):
            try:
                valid, value = ORACLES[name][1](value)
            except (ValueError, ZeroDivisionError, IndexError):
                valid = False
            if not valid:
                raise ValueError
            value = (value or "").strip() or None
    return _number(value) if kind == "integer" and value else value


def row_at_a_time(table, elements, keep):
    kept, rejected, repeats = {}, [], 0
    for number, row in enumerate(table, 1):
        record = []
        try:
            for cell, element in zip(row, elements, strict=True):
                record.append(cleaned(cell, *element))
        except ValueError:
            rejected.append((number, "xy"[len(record)], *row))
            continue
        key = ("row", number) if record[0] is None else record[0]
        repeats += key in kept
        if key not in kept or keep == "last":
            kept[key] = (number, tuple(record))
    return [record for _, record in sorted(kept.values())], rejected, repeats


def test_a_run_agrees_with_a_row_at_a_time_loop():
    @settings(max_examples=25)
    @given(
        st.lists(st.tuples(CELLS, CELLS), min_size=15),
        st.tuples(ELEMENTS, ELEMENTS),
        st.sampled_from(["first", "last"]),
    )
    def check(table, elements, keep):
        recipe = recipe_of(
            {
                name: {"type": kind, "rules": rules}
                for name, (kind, rules) in zip("xy", elements, strict=True)
            },
            ("deduplication", {"key": ["x"], "keep": keep}),
            rules={name: rule for name, (rule, _) in ORACLES.items() if rule},
            lists={"l": {"values": ["A", "b"], "aliases": {"ab": "b"}, "ignoreCase": True}},
        )
        columns = {
            name: pa.array(cells, pa.string())
            for name, cells in zip("xy", zip(*table, strict=True), strict=True)
        }
        result = run(recipe, {"a.parquet": columns})
        written, rejected, repeats = row_at_a_time(table, elements, keep)
        assert rejections("_nova_element", "x", "y") == rejected
        if written:
            assert counts(result) == (len(table), len(written), len(rejected), repeats)
            assert rows() == written
        else:
            assert "every row was rejected" in result.error

    check()


def test_repeated_values_fare_as_they_do_alone(judge):
    cells = [None, " a", "ab", "7", "abc"]
    rules = [ORACLES["or_one"][0], ORACLES["short"][0], ORACLES["no_a"][0]]
    assert judge(cells * 2000, "integer", rules) == judge(cells, "integer", rules) * 2000


@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_a_rejected_date_says_what_would_settle_it(judge, kind):
    values = ["45322", "01/31/2024", "31/31/2024", "31/01/2024", None]
    serial, month_first, neither, good, empty = judge(values, kind, notations=Notations(orders=("dmy",)))
    assert "serial number" in serial and "`dateOrder: mdy`" in month_first
    assert (neither, good.day, empty) == (f"{MISFIT} a value of the type {kind}", 31, None)
    assert "serial number" in judge([45322], kind)[0]
