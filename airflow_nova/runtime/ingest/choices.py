"""Chooses rows of a spool: the last of each key, and those that a table does not have yet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from airflow_nova.providers.sink import SinkTable
from airflow_nova.resources.names import quote_identifier
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Spool, all_same, listed

_KEYS_AT_ONCE = 1_000_000


def last_of_each_key(
    spool: Spool, key: Sequence[str], version: str | None = None, among: Mask | None = None
) -> Mask:
    """The greatest version, with NULL the least; of equals, the row that came last."""
    rows = spool.view([*key, *filter(None, [version])], among)
    winner = f"max({ROW})"
    if version:
        name = quote_identifier(version)
        winner = f"max(struct_pack(is_set := {name} IS NOT NULL, version := {name}, number := {ROW})).number"
    return spool.scratch.mask(f"SELECT {winner} FROM {rows} GROUP BY {listed(key)}", spool.rows)


def not_in(
    spool: Spool,
    other: Spool,
    *,
    counting: bool,
    columns: Sequence[str] | None = None,
    among: tuple[Mask | None, Mask | None] = (None, None),
) -> Mask:
    """The rows that have no equal in `other`, by its columns. `counting` pairs equal rows off one by one."""
    columns = columns or other.schema.names
    ours, theirs = spool.view(columns, among[0]), other.view(columns, among[1])
    sql = f"SELECT a.{ROW} FROM {ours} a ANTI JOIN {theirs} b ON {all_same(columns, 'a', 'b')}"
    if counting:
        sql += f"""
            UNION ALL SELECT a.{ROW} FROM {ours} a JOIN (
                SELECT {listed(columns)}, count(*) AS _nova__count, min({ROW}) AS _nova__group
                FROM {theirs} GROUP BY {listed(columns)}
            ) b ON {all_same(columns, "a", "b")}
            QUALIFY row_number() OVER (PARTITION BY b._nova__group ORDER BY a.{ROW}) > b._nova__count"""
    return spool.scratch.mask(sql, spool.rows)


def older_than_held(spool: Spool, table: SinkTable, key: Sequence[str], version: str) -> Mask:
    held = rows_with_keys(spool, table, key, fields_of(spool.schema, [*key, version]))
    name = quote_identifier(version)
    return spool.scratch.mask(
        f"SELECT a.{ROW} FROM {spool.view([*key, version])} a JOIN {held.view()} b USING ({listed(key)}) "
        f"WHERE b.{name} > a.{name} OR (a.{name} IS NULL AND b.{name} IS NOT NULL)",
        spool.rows,
    )


def rows_with_keys(
    spool: Spool, table: SinkTable, key: Sequence[str], schema: pa.Schema, among: Mask | None = None
) -> Spool:
    """The table's rows whose key is that of a row of the spool."""
    scratch, key_schema = spool.scratch, fields_of(spool.schema, key)

    def found() -> Iterator[pa.RecordBatch]:
        distinct = f"SELECT DISTINCT {listed(key)} FROM {spool.view(key, among)}"
        for keys in scratch.query(distinct, key_schema, _KEYS_AT_ONCE):
            yield from table.rows(schema, keys=pa.Table.from_batches([keys]))

    return scratch.spool(schema, () if table.schema is None else found())


def fields_of(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema(schema.field(name).with_nullable(True) for name in dict.fromkeys(names))
