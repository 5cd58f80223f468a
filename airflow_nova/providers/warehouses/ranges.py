"""A cursor's range. The server is asked for a little more, and the rows are then cut to it exactly.

Systems compare times in their own ways: in steps of 1/300 second, or as text, or as floats.
"""

from __future__ import annotations

from datetime import UTC, date, datetime, timedelta

from airflow_nova.providers.source import Bound, Range
from airflow_nova.providers.warehouses.dialect import Declared, Dialect

_MARGIN = timedelta(seconds=1)


def range_condition(dialect: Dialect, within: Range, column: Declared) -> str:
    name = dialect.quote(column.name)
    is_moment = any(isinstance(end, date) for end in (within.low, within.high))
    compared = dialect.ordered(name) if is_moment else name
    inside = [f"{name} IS NOT NULL"]
    if within.low is not None:
        inside.append(f"{compared} >= {_literal(dialect, within.low, column, -_MARGIN)}")
    if within.high is not None:
        inside.append(f"{compared} < {_literal(dialect, within.high, column, _MARGIN)}")
    # A value that the system cannot order is fetched too, so that it fails the load and is not passed over.
    unordered = f" OR {compared} IS NULL" if within.or_null or compared != name else ""
    return f"({' AND '.join(inside)}{unordered})"


def _literal(dialect: Dialect, end: Bound, column: Declared, margin: timedelta) -> str:
    if isinstance(end, int):
        return str(end)
    if isinstance(end, datetime):
        end = (end.astimezone(UTC) if end.tzinfo else end).replace(tzinfo=None, microsecond=0) + margin
    return dialect.ordered(dialect.moment(end, column))
