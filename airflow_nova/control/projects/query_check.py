"""Runs in a worker, as the server itself parses no SQL. So it stays clear of the store."""

from __future__ import annotations

from collections.abc import Collection

from airflow_nova.errors import ForbiddenError, SqlError
from airflow_nova.resources.names import TableName


def require_query(sql: str, allowed: Collection[TableName] | None) -> None:
    """The text is one query and, with `allowed`, reads only those tables."""
    from airflow_nova.resources.statements import kinds, read_statement, table_name, tables_in

    statement = read_statement(sql)
    if not isinstance(statement, kinds.Query):
        raise SqlError("only a query is allowed here; write a SELECT")
    for table in map(table_name, tables_in(statement)):
        if allowed is not None and table not in allowed:
            names = ", ".join(map(str, list(allowed)[:20])) or "it has none in the lake"
            raise ForbiddenError(f"{table} is not one of the project's final tables: {names}")
