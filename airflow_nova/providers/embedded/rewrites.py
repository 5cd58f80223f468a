"""Take rows out of a table by rewriting only the files that hold them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from pyiceberg.manifest import DataFile
from sqlglot import exp

from airflow_nova.providers import into_rules
from airflow_nova.providers.dialect import Relation
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.embedded.scans import POSITION_BITS, ROW_ID, Scan
from airflow_nova.providers.embedded.session import Session
from airflow_nova.providers.iceberg.data_files import MAX_OPEN_FILES
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.resources.names import TableName, quote_identifier

_ROW_ID = quote_identifier(ROW_ID)


class Selector(Protocol):
    """Chooses the rows that new ones replace."""

    def plan(self, plan: Plan, old: Relation, new: Relation) -> str:
        """DuckDB SQL for the ids of those rows."""

    def check(self, session: Session, new: Relation) -> None:
        """Refuse new rows that a second run of the same write would not replace."""


class SameKey:
    def __init__(self, table: TableName, key: Sequence[str], query_columns: Sequence[str]) -> None:
        self._table = table
        self._key = into_rules.upsert_key(table, key, query_columns)
        self._quoted_key = [quote_identifier(name) for name in self._key]
        self._query_columns = query_columns

    def plan(self, plan: Plan, old: Relation, new: Relation) -> str:
        held = (name for name, _ in old.columns if name != ROW_ID)
        into_rules.require_whole_rows(self._table, held, self._query_columns)
        return f"SELECT {_ROW_ID} FROM {old.name} SEMI JOIN {new.name} USING ({', '.join(self._quoted_key)})"

    def check(self, session: Session, new: Relation) -> None:
        shown = ", ".join(f"{column}::VARCHAR" for column in self._quoted_key)
        found = session.run(
            f"SELECT count(*), {shown} FROM {new.name} {into_rules.bad_key_clause(self._quoted_key)}"
        )
        into_rules.refuse_bad_keys(self._table, self._key, found)


class Matching:
    def __init__(self, table: TableName, condition: exp.Expr) -> None:
        self._table = table
        self._condition = condition
        self._new_matches = ""

    def plan(self, plan: Plan, old: Relation, new: Relation) -> str:
        self._new_matches = self._matches(plan, new)
        return self._matches(plan, old)

    def check(self, session: Session, new: Relation) -> None:
        [(rows, matches)] = session.run(
            f"SELECT (SELECT count(*) FROM {new.name}), (SELECT count(*) FROM ({self._new_matches}))"
        )
        into_rules.refuse_rows_outside(self._table, self._condition.sql("trino"), rows, matches)

    def _matches(self, plan: Plan, rows: Relation) -> str:
        source = exp.table_(rows.name, alias=self._table.table, quoted=True)
        query = exp.select(exp.column(ROW_ID, quoted=True)).from_(source).where(self._condition.copy())
        return plan.translate(query).sql


def remove_rows(
    execution: Execution, name: TableName, write: TableWrite, files: list[DataFile], selector: Selector
) -> tuple[list[DataFile], list[DataFile]]:
    """New files with the rows that stay, and the files that they stand in for.

    `files` hold the new rows. They are compared as written, so in the table's own types.
    """
    scan = Scan.of_table(name, write.table) if write.table else Scan(write.schema, {})
    scan = replace(scan, schema=write.schema)
    plan = execution.plan()
    old = plan.add(scan, with_row_id=True)
    new = plan.add(Scan.of_files(write.schema, files, write.base), with_row_id=True)
    replaced_rows = selector.plan(plan, old, new)
    with execution.session(plan, for_write=True) as session:
        selector.check(session, new)
        session.run(f"CREATE TEMP TABLE replaced(row_id) AS {replaced_rows}")
        return rewrite_files(session, write, scan, "SELECT row_id FROM replaced")


def rewrite_files(
    session: Session, write: TableWrite, scan: Scan, removed_rows: str, new_rows: str | None = None
) -> tuple[list[DataFile], list[DataFile]]:
    """The files to add and to remove. `removed_rows` selects distinct `row_id`s of the scan.

    `new_rows` selects the table's columns, then the id of the row that each replaces, or NULL.
    """
    counts = session.run(
        f"SELECT row_id >> {POSITION_BITS}, count(*) FROM ({removed_rows}) GROUP BY 1 ORDER BY 1"
    )
    with_rest = scan.only(number for number, count in counts if count < scan.tasks[number].file.record_count)
    view = with_rest.view(with_row_id=True)
    for name, rows in view.arrow_views.items():
        session.register(name, rows)
    rows = f"SELECT * FROM ({view.sql}) ANTI JOIN ({removed_rows}) AS gone({_ROW_ID}) USING ({_ROW_ID})"
    if new_rows:
        rows += f" UNION ALL {new_rows}"
    # The writer keeps few files open, so partitions that arrive mixed would each get several.
    order = f"ORDER BY {_ROW_ID}" if write.target.partitioning and len(counts) > MAX_OPEN_FILES else ""
    with session.stream(f"SELECT * EXCLUDE ({_ROW_ID}) FROM ({rows}) {order}") as batches:
        return write.target.write(batches), [scan.tasks[number].file for number, _ in counts]
