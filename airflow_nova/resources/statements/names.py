"""The tables that a statement names."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds
from airflow_nova.settings import DEFAULT_CATALOG


def table_name(node: exp.Expr) -> TableName:
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        raise SqlError(f"{node.sql('trino')[:200]} is not a table name; write catalog.schema.table.")
    if not node.db:
        raise SqlError(f"Table {node.name} needs a schema; write {DEFAULT_CATALOG}.<schema>.{node.name}.")
    return TableName(node.catalog or DEFAULT_CATALOG, node.db, node.name)


def tables_in(statement: kinds.Statement) -> Iterator[exp.Table]:
    """Every table or view that the statement reads, however deep. Table functions are refused.

    No session has a default schema, so a bare name is a CTE or else an error of the engine's.
    """
    match statement:
        case kinds.Explain(statement=inner):
            yield from tables_in(inner)
        case kinds.ChangeRows(node=node):
            yield from (table for table in _qualified(node) if table is not node.this)
        case kinds.Query() | kinds.Insert() | kinds.CreateView() | kinds.CreateTable() if statement.query:
            yield from _qualified(statement.query)


def _qualified(tree: exp.Expr) -> Iterator[exp.Table]:
    for node in tree.walk():
        if isinstance(node, exp.Command) or (
            isinstance(node, exp.Anonymous) and node.name.lower() == "table"
        ):
            raise SqlError(
                "Table functions and nested commands are refused; name tables as catalog.schema.table."
            )
        if isinstance(node, exp.Table) and (node.db or not isinstance(node.this, exp.Identifier)):
            table_name(node)
            yield node
