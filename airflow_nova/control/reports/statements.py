"""An endpoint's SQL: checked, and with its parameters' values in place."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from sqlglot import exp
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from airflow_nova.control.projects.query_check import require_query
from airflow_nova.control.reports.values import literal
from airflow_nova.errors import ConfigError, ForbiddenError, SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Endpoint
from airflow_nova.resources.statements import read_query
from airflow_nova.resources.statements.grammar import StrictTokenizer

_PARAMETER = re.compile(r"(?<!:):([A-Za-z_]\w*)")
_BEFORE_COUNT = ("LIMIT", "OFFSET", "FIRST", "NEXT")


class _Slot(NamedTuple):
    name: str
    start: int
    end: int
    is_count: bool
    """It is a number of rows, which the grammar takes only as bare digits."""


def checked_columns(endpoint: Endpoint, tables: Collection[TableName]) -> list[str] | None:
    """Raises what is wrong with the SQL. The answer's columns, if the text alone names them all."""
    sql, slots = endpoint.sql, list(_slots(endpoint.sql))
    # Stand-ins of the same length, so that an error's column is right.
    query = read_query(_filled(sql, slots, lambda slot: " 0".ljust(slot.end - slot.start)))
    if query.find(exp.Placeholder):
        raise SqlError("a parameter needs a name; write :name, and declare it under `params`")
    for slot in slots:
        place = (
            f"line {sql.count(chr(10), 0, slot.start) + 1}:{slot.start - sql.rfind(chr(10), 0, slot.start)}"
        )
        if (param := endpoint.params.get(slot.name)) is None:
            advice = closest(slot.name[:80], endpoint.params) if endpoint.params else "declare it"
            raise SqlError(f"{place}: `params` has no {slot.name[:80]}; {advice}")
        if slot.is_count and param.type not in ("integer", "bigint"):
            raise SqlError(f"{place}: {slot.name} is a number of rows here; give it the type integer")
    nulls = _filled(sql, slots, lambda slot: " 0 " if slot.is_count else _value(slot, endpoint, None))
    try:
        require_query(nulls, tables)
    except ForbiddenError as error:
        raise SqlError(str(error)) from None
    if not query.find(exp.CTE):
        for table in query.find_all(exp.Table):
            if not table.db:
                raise SqlError(f"{table.name} needs its schema; {closest(table.name, map(str, tables))}")
    return _named_columns(query)


def bound_sql(endpoint: Endpoint, tables: Collection[TableName], values: Mapping[str, Any]) -> str:
    """Checked at each call, as a merge or a change of targets may have come since it was saved."""
    checked_columns(endpoint, tables)

    def fill(slot: _Slot) -> str:
        value = values[slot.name]
        if not slot.is_count:
            return _value(slot, endpoint, value)
        if value is None or value < 0:
            raise ConfigError(f"params.{slot.name}: this is a number of rows; give 0 or more")
        return f" {value:d} "

    return _filled(endpoint.sql, list(_slots(endpoint.sql)), fill)


def _value(slot: _Slot, endpoint: Endpoint, value: Any) -> str:
    # Never bare: ORDER BY and GROUP BY would read a number as a column's position.
    return f" {literal(value, endpoint.params[slot.name].type)} "


def _slots(sql: str) -> Iterator[_Slot]:
    try:
        tokens = StrictTokenizer("trino").tokenize(sql)
    except TokenError:
        return  # The parser says where.
    before = ""
    for token in tokens:
        if token.token_type == TokenType.COLON and (found := _PARAMETER.match(sql, token.start)):
            yield _Slot(found[1], *found.span(), is_count=before.upper() in _BEFORE_COUNT)
        before = sql[token.start : token.end + 1]


def _filled(sql: str, slots: list[_Slot], fill: Callable[[_Slot], str]) -> str:
    parts, done = [], 0
    for slot in slots:
        parts += [sql[done : slot.start], fill(slot)]
        done = slot.end
    return "".join([*parts, sql[done:]])


def _named_columns(query: exp.Expr) -> list[str] | None:
    selected = query.selects if isinstance(query, exp.Query) else []
    if selected and all(isinstance(each, exp.Alias | exp.Column) and not each.is_star for each in selected):
        return [each.alias_or_name for each in selected]
    return None
