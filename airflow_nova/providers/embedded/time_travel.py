"""FOR VERSION AS OF and FOR TIMESTAMP AS OF."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NoReturn

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import translate
from airflow_nova.providers.embedded.lookups import require_snapshot
from airflow_nova.resources.names import TableName

_TYPES = {"VERSION": ("bigint", "integer", "varchar"), "TIMESTAMP": ("timestamp", "date")}


def snapshot_as_of(
    name: TableName, table: Table, version: exp.Version, first_row: Callable[[str], tuple[Any, ...]]
) -> Snapshot:
    kind, point = version.name.upper(), version.expression
    if kind not in _TYPES or version.args.get("kind") != "AS OF" or point is None:
        raise SqlError(f"To read an earlier {name}, write FOR VERSION AS OF or FOR TIMESTAMP AS OF.")
    query = translate(exp.select(point.copy()), _refuse_table)
    found = query.columns[0].type
    if not found.startswith(_TYPES[kind]):
        raise SqlError(f"FOR {kind} AS OF takes {' or '.join(_TYPES[kind])}, not {found}.")
    value, shown = first_row(
        f"SELECT {'v' if kind == 'VERSION' else 'epoch_ms(v)'}, v::VARCHAR FROM ({query.sql}) AS point(v)"
    )
    if value is None:
        raise SqlError(f"FOR {kind} AS OF cannot be NULL.")
    if kind == "TIMESTAMP":
        if value > time.time() * 1000:
            raise SqlError(f"FOR TIMESTAMP AS OF must be in the past, and {shown} is not.")
        return _current_at(table, value) or _fail(
            f"{name} has no snapshot for {shown}; it has expired, or the table is younger."
        )
    if isinstance(value, str):
        return table.snapshot_by_name(value) or _fail(f"{name} has no tag or branch {value[:200]!r}.")
    return require_snapshot(name, table, value)


def _current_at(table: Table, moment_ms: int) -> Snapshot | None:
    found = table.snapshot_as_of_timestamp(moment_ms)
    later = (
        table.snapshot_by_id(entry.snapshot_id) for entry in table.history() if entry.timestamp_ms > moment_ms
    )
    if found and (following := next(later, None)) and following.parent_snapshot_id != found.snapshot_id:
        # A tag outlives the snapshots after it, and pyiceberg leaves no mark where it took them from the log.
        between = range((found.sequence_number or 0) + 1, following.sequence_number or 0)
        if sum(each.sequence_number in between for each in table.snapshots()) < len(between):
            return None
    return found


def _refuse_table(_: exp.Table) -> NoReturn:
    _fail("What follows AS OF must be a constant; it cannot read a table.")


def _fail(message: str) -> NoReturn:
    raise SqlError(message)
