"""Finds the values that a log left out of an update because they had not changed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from airflow_nova.errors import DataError
from airflow_nova.providers.change_log import OP
from airflow_nova.resources.names import quote_identifier
from airflow_nova.runtime.ingest.choices import fields_of, rows_with_keys
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Spool, listed

SEQUENCE = "_nova_sequence"
Rows = NDArray[np.int64]


def filled_rows(destination: Destination, spool: Spool, left_out: dict[str, Mask], wanted: Mask) -> str:
    """SQL for the wanted rows of a spool of changes, whole, and their ROW."""
    scratch, key = spool.scratch, destination.key
    if not key:
        raise _lacking(destination, next(iter(left_out)))
    previous, is_delete = _previous_changes(spool, key, np.logical_or.reduce([*left_out.values()]))
    joins, values = [], []
    for index, (column, flags) in enumerate(left_out.items()):
        rows = np.flatnonzero(flags & wanted)
        lacks_value = flags | is_delete
        givers = _first_with_value(previous, lacks_value)[rows]
        found = _values(destination, spool, column, givers, lacks_value)
        links = scratch.view(pa.table({"taker": rows, "giver": givers}))
        joins.append(
            f"LEFT JOIN (SELECT taker, value FROM {links} JOIN ({found}) USING (giver)) f{index} "
            f"ON f{index}.taker = s.{ROW}"
        )
        name = quote_identifier(column)
        values.append(f"CASE WHEN f{index}.taker IS NULL THEN s.{name} ELSE f{index}.value END AS {name}")
    return f"SELECT s.* REPLACE ({', '.join(values)}) FROM {spool.view(chosen=wanted)} s {' '.join(joins)}"


def _previous_changes(spool: Spool, key: Sequence[str], is_flagged: Mask) -> tuple[Rows, Mask]:
    """For each row, the one that held the same row's values before it; itself if there is none."""
    previous = np.arange(spool.rows)
    is_delete, is_insert = np.zeros(spool.rows, np.bool_), np.zeros(spool.rows, np.bool_)
    schema = pa.schema(
        [("row", pa.int64()), ("before", pa.int64()), ("del", pa.bool_()), ("ins", pa.bool_())]
    )
    sql = f"""SELECT {ROW}, lag({ROW}, 1, {ROW}) OVER (PARTITION BY {listed(key)} ORDER BY {ROW}),
                     {OP} = 'delete', {OP} = 'insert' FROM {spool.view([*key, OP])}"""
    for batch in spool.scratch.query(sql, schema, 2**17):
        rows, *facts = (column.to_numpy(zero_copy_only=False) for column in batch.columns)
        previous[rows], is_delete[rows], is_insert[rows] = facts
    # The insert of a changed key continues the row that was deleted just before it.
    moved = np.flatnonzero(is_insert & is_flagged)
    previous[moved] = moved - 1
    return previous, is_delete


def _first_with_value(previous: Rows, lacks_value: Mask) -> Rows:
    """Follows every chain at once, doubling the stride, to a row with the value or to the chain's start."""
    givers = np.where(lacks_value, previous, np.arange(len(previous)))
    while not np.array_equal(further := givers[givers], givers):
        givers = further
    return givers


def _values(destination: Destination, spool: Spool, column: str, givers: Rows, lacks_value: Mask) -> str:
    """SQL for each giver's value. A chain that starts without one takes the destination's."""
    key, name = destination.key, quote_identifier(column)
    is_giver = np.zeros(spool.rows, np.bool_)
    is_giver[givers] = True
    sql = f"SELECT {ROW} AS giver, {name} AS value FROM {spool.view([column], is_giver & ~lacks_value)}"
    starts = is_giver & lacks_value
    if not starts.any():
        return sql
    schema = fields_of(spool.schema, [*key, column])
    is_log = destination.write == "append"
    if is_log:
        schema = schema.append(pa.field(SEQUENCE, pa.int64()))
    held = rows_with_keys(spool, destination.table, key, schema, starts)
    latest = f"QUALIFY {SEQUENCE} = max({SEQUENCE}) OVER (PARTITION BY {listed(key)})" if is_log else ""
    found = f"""SELECT a.{ROW} AS giver, b.{name} AS value FROM {spool.view(key, starts)} a
                JOIN (SELECT * FROM {held.view()} {latest}) b USING ({listed(key)})"""
    # A value is left out only if it is large, so NULL means that the destination never had it.
    [(count,)] = spool.scratch.run(f"SELECT count(value) FROM ({found})")
    if count != starts.sum():
        raise _lacking(destination, column)
    return f"{sql} UNION ALL {found}"


def _lacking(destination: Destination, column: str) -> DataError:
    return DataError(
        f"{destination.name}, column {column}: the log left out an unchanged value that Nova cannot find; "
        f"give the source's table REPLICA IDENTITY FULL, and run with `--reload {destination.chosen.name}`"
    )
