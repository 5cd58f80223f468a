"""Cuts a read into parts: lists of conditions, of which each row meets exactly one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from psycopg2.extensions import cursor as Cursor

from airflow_nova.providers.postgres.catalog import Member
from airflow_nova.providers.source import Range
from airflow_nova.resources.names import quote_identifier

RANGE_BYTES = 32 * 2**20
MAX_RANGES = 256


def range_condition(cursor: Cursor, within: Range, is_nullable: bool) -> str:
    column = quote_identifier(within.column)
    ends = [
        f"{column} {operator} {cursor.mogrify('%s', [end]).decode()}"
        for operator, end in ((">=", within.low), ("<", within.high))
        if end is not None
    ]
    if within.or_null and not ends:
        return "true"
    condition = " AND ".join(ends) or f"{column} IS NOT NULL"
    return f"({condition} OR {column} IS NULL)" if within.or_null and is_nullable else condition


def by_pages(members: Sequence[Member]) -> list[list[str]]:
    """A range covers those pages of every partition."""
    pages = max(member.pages for member in members)
    count = min(_count(sum(member.bytes for member in members)), pages)
    return _between("ctid", [f"'({pages * index // count},0)'" for index in range(1, count)])


def by_index(cursor: Cursor, column: str, rows_sql: str) -> list[list[str]] | None:
    """None if Postgres would scan the table anyway. With an index, each page range would walk it again."""
    cursor.execute(f"EXPLAIN (FORMAT JSON) SELECT * {rows_sql}")
    plan = cursor.fetchall()[0][0][0]["Plan"]
    if _scanned_cost(plan) > plan["Total Cost"] / 2:
        return None
    count = _count(plan["Plan Rows"] * plan["Plan Width"])
    if count <= 1:
        return [[]]
    column = quote_identifier(column)
    cursor.execute(
        f"SELECT min({column})::text, max({column})::text, pg_typeof(min({column}))::text {rows_sql}"
    )
    [(low, high, kind)] = cursor.fetchall()
    if low == high or "infinity" in low + high:
        return [[]]
    low, high = f"'{low}'::{kind}", f"'{high}'::{kind}"
    if kind in ("smallint", "integer", "bigint"):
        cut = f"({low} + ({high}::numeric - {low}) / {count} * n)::{kind}"
    elif kind.startswith(("date", "timestamp")):
        cut = f"{low} + ({high} - {low}) / {count} * n"
    else:
        return [[]]
    cursor.execute(f"SELECT quote_literal({cut}) FROM generate_series(1, {count - 1}) n ORDER BY n")
    return [*_between(column, [literal for (literal,) in cursor]), [f"{column} IS NULL"]]


def _count(size: int) -> int:
    return min(math.ceil(size / RANGE_BYTES), MAX_RANGES)


def _scanned_cost(plan: dict[str, Any]) -> float:
    if plan["Node Type"] == "Seq Scan":
        return plan["Total Cost"]
    return sum(map(_scanned_cost, plan.get("Plans", ())))


def _between(column: str, cuts: Sequence[str]) -> list[list[str]]:
    return [
        [f"{column} {operator} {cut}" for operator, cut in ((">=", low), ("<", high)) if cut]
        for low, high in pairwise([None, *cuts, None])
    ]
