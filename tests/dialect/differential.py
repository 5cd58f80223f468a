"""Runs the same SQL on both engines and says where they differ."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import product
from typing import NamedTuple

import duckdb
from dateutil.relativedelta import relativedelta
from trino.exceptions import TrinoQueryError

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Relation, explain_error, prepare, translate
from airflow_nova.providers.dialect.types import parse_type
from airflow_nova.resources.statements.parser import parse

_BATCH = 100


class Answer(NamedTuple):
    columns: list
    rows: list


@dataclass
class Failure:
    message: str
    while_running: bool = False

    @property
    def is_refusal(self):
        return "The embedded engine does not run" in self.message


class Embedded:
    """DuckDB behind the translator. `tables` has the columns of each table."""

    def __init__(self):
        self.connection, self.tables = duckdb.connect(config={"threads": 1}), {}
        prepare(self.connection)

    def translate(self, sql):
        return translate(parse(sql), lambda table: Relation(table.name, self.tables[table.name]))

    def run(self, sql):
        try:
            translation = self.translate(sql)
        except SqlError as error:
            return Failure(str(error))
        try:
            result = self.connection.sql(translation.sql)
            physical = [column[:2] for column in result.description]
            table = result.to_arrow_table()
        except (duckdb.ParserException, duckdb.CatalogException, duckdb.InternalException) as error:
            raise AssertionError(f"Bad SQL was generated for {sql}") from error
        except duckdb.Error as error:
            failure = Failure(
                explain_error(error), while_running=not isinstance(error, duckdb.BinderException)
            )
            assert failure.while_running or failure.is_refusal, f"{sql}: {error}"
            return failure
        assert physical == [
            (name, self.connection.type(parse_type(kind).duckdb)) for name, kind in translation.columns
        ]
        columns = [column.to_pylist() for column in table.columns]
        return Answer(translation.columns, list(zip(*columns, strict=True)))


def ask_trino(trino, sql, **options):
    try:
        return Answer(*trino.query(sql, **options))
    except TrinoQueryError as error:
        return Failure(error.message)


def _plain(value, kind):
    """One form for what the two clients return."""
    if value is None:
        return None
    match kind.name:
        case "array":
            return [_plain(element, kind.parts[0]) for element in value]
        case "row":
            return list(map(_plain, value.values() if isinstance(value, dict) else value, kind.parts))
        case "map":
            entries = value.items() if isinstance(value, dict) else value
            return sorted(
                (list(map(_plain, entry, kind.parts)) for entry in entries), key=lambda entry: entry[0]
            )
        case "days" if not isinstance(value, timedelta):
            return timedelta(days=value.days, microseconds=value.nanoseconds // 1000)
        case "months":
            return value.years * 12 + value.months if isinstance(value, relativedelta) else value.months
        case "timestamptz":
            return value.replace(tzinfo=None) - datetime(1970, 1, 1) - value.utcoffset()
        case "real" | "double":
            return _Float(value, 1e-6 if kind.name == "real" else 1e-12)
        case "uuid":
            return str(value)
    return value


@dataclass(frozen=True, eq=False)
class _Float:
    """Sums in another order, and other maths libraries, differ in the last digits."""

    value: float
    tolerance: float

    def __eq__(self, other):
        if not isinstance(other, _Float):
            return False
        both_nan = math.isnan(self.value) and math.isnan(other.value)
        return both_nan or math.isclose(self.value, other.value, rel_tol=self.tolerance)

    def __lt__(self, other):
        return self.value < other.value

    def __repr__(self):
        return f"{self.value:.5g}"


def difference(ours, theirs, *, ordered=True):
    """None if both fail, or both give the same names, types and rows."""
    if isinstance(ours, Failure) or isinstance(theirs, Failure):
        return (
            None if type(ours) is type(theirs) else f"embedded: {str(ours)[:300]}, Trino: {str(theirs)[:300]}"
        )
    columns = [
        [(name.lower(), re.sub(r'[ "]', "", kind.lower())) for name, kind in a.columns]
        for a in (ours, theirs)
    ]
    if columns[0] != columns[1]:
        return f"embedded: {columns[0]}, Trino: {columns[1]}"
    kinds = [parse_type(kind) for _, kind in ours.columns]
    left, right = ([list(map(_plain, row, kinds)) for row in answer.rows] for answer in (ours, theirs))
    if not ordered:
        left, right = sorted(left, key=repr), sorted(right, key=repr)
    if len(left) != len(right):
        return f"embedded: {len(left)} rows, Trino: {len(right)} rows"
    return next((f"embedded: {a}, Trino: {b}" for a, b in zip(left, right, strict=True) if a != b), None)


class Case(NamedTuple):
    """An expression in which `#0`, `#1`... stand for the arguments."""

    template: str
    arguments: tuple

    def over(self, arguments):
        return re.sub(r"#(\d)", lambda slot: arguments[int(slot[1])], self.template)

    @property
    def expression(self):
        return self.over(self.arguments)


def _over_columns(cases):
    """Cases of one template as the rows of a table: literals take shortcuts that columns do not."""
    names = [f"a{i}" for i in range(len(cases[0].arguments))]
    rows = ", ".join(f"({i}, {', '.join(case.arguments)})" for i, case in enumerate(cases))
    return f"SELECT {cases[0].over(names)} AS v FROM (VALUES {rows}) t(n, {', '.join(names)}) ORDER BY n"


@cache
def _column_type(embedded, argument):
    """Equal for arguments that can share a column and keep their meaning."""
    kind = embedded.translate(f"SELECT {argument}").columns[0].type
    return argument if "zone" in kind else re.sub(r"varchar\(\d+\)", "varchar", kind)


def grid(templates, *choices):
    """Each template with every combination of arguments. `;;` separates the items of a text."""

    def items(text):
        return (
            [item.strip() for item in re.split(r";;|\n", text) if item.strip()]
            if isinstance(text, str)
            else text
        )

    return [
        Case(template, arguments)
        for template in items(templates)
        for arguments in product(*map(items, choices))
    ]


def with_nulls(cases):
    """The cases, and the first of each template again with a bare NULL for each argument in turn."""
    first = {case.template: case.arguments for case in reversed(cases)}
    nulls = [
        Case(template, (*arguments[:i], "NULL", *arguments[i + 1 :]))
        for template, arguments in first.items()
        for i in range(len(arguments))
    ]
    return list(dict.fromkeys(cases + nulls))


def compare_cases(trino, embedded, ours):
    """Where Trino differs from `ours`, the embedded engine's outcome for each case. Refusals are left out."""
    answered = [case for case in ours if isinstance(ours[case], Answer)]
    failed = [case for case in ours if isinstance(ours[case], Failure) and not ours[case].is_refusal]

    theirs = dict(zip(answered, _evaluate(trino, [case.expression for case in answered]), strict=True))
    # TRY gives NULL for a whole row only if its field fails, so many failures are confirmed by one query.
    catchable = [case for case in failed if ours[case].while_running]
    caught = _evaluate(trino, [f"TRY(ROW({case.expression})) IS NULL" for case in catchable])
    theirs |= {
        c: Failure("caught")
        for c, a in zip(catchable, caught, strict=True)
        if isinstance(a, Failure) or a.rows[0][0]
    }
    theirs |= {
        case: ask_trino(trino, f"SELECT {case.expression} AS v") for case in failed if case not in theirs
    }

    differences, tables = [], defaultdict(list)
    for case, expected in theirs.items():
        if found := difference(ours[case], expected):
            differences.append(f"{case.expression} -> {found}")
        elif case.arguments and isinstance(expected, Answer):
            tables[case.template, *(_column_type(embedded, text) for text in case.arguments)].append(case)
        elif case.arguments and isinstance(embedded.run(_over_columns([case])), Answer):
            differences.append(f"{_over_columns([case])} -> no error")
    for cases in tables.values():
        outcome = embedded.run(_over_columns(cases))
        columns = theirs[cases[0]].columns if len(cases) == 1 else getattr(outcome, "columns", None)
        expected = Answer(columns, [theirs[case].rows[0] for case in cases])
        if not getattr(outcome, "is_refusal", False) and (found := difference(outcome, expected)):
            differences.append(f"{_over_columns(cases)} -> {found}")
    return differences


def _evaluate(trino, expressions, size=_BATCH):
    outcomes = []
    for start in range(0, len(expressions), size):
        batch = expressions[start : start + size]
        answer = ask_trino(trino, "SELECT " + ", ".join(f"{expression} AS v" for expression in batch))
        if isinstance(answer, Answer):
            outcomes += [
                Answer([column], [[value]])
                for column, value in zip(answer.columns, answer.rows[0], strict=True)
            ]
        else:
            outcomes += [answer] if len(batch) == 1 else _evaluate(trino, batch, math.ceil(len(batch) / 4))
    return outcomes
