"""Text to a typed statement. Queries and writes go through sqlglot; the rest is read word by word."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import definitions, kinds
from airflow_nova.resources.statements.names import table_name
from airflow_nova.resources.statements.parser import parse
from airflow_nova.resources.statements.row_changes import allow_clauses, check_row_change, clauses
from airflow_nova.resources.statements.words import Words
from airflow_nova.settings import DEFAULT_CATALOG

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "TABLE", "(")
_WRITE_STARTS = ("INSERT", "UPDATE", "DELETE", "MERGE")


def read_statement(sql: str) -> kinds.Statement:
    """The positions of the identifiers in its trees are offsets into `sql`."""
    words = Words(sql)
    if words.take("EXPLAIN"):
        if (
            words.current.upper() in ("ANALYZE", "EXPLAIN")
            or words.take("(", "TYPE")
            or words.take("(", "FORMAT")
        ):
            raise SqlError("Nova runs plain EXPLAIN, without ANALYZE or options.")
        return kinds.Explain(read_statement(words.rest()))
    first = words.current.upper()
    if first in _QUERY_STARTS:
        return kinds.Query(read_query(sql))
    if first in _WRITE_STARTS:
        return _read_write(parse(sql), first)
    if first in _READERS and words.take(first):
        return _READERS[first](words)
    if not first:
        raise SqlError("The statement is empty.")
    known = ", ".join(["queries", *_WRITE_STARTS, *_READERS, "EXPLAIN"])
    raise SqlError(f"Nova does not run {first[:40]}; it runs {known}.")


def read_query(sql: str) -> exp.Expr:
    first = Words(sql).current.upper()
    node = parse(sql) if first in _QUERY_STARTS else None
    if not isinstance(node, exp.Query | exp.Values):
        found = node.key.upper() if node else first[:40] or "nothing"
        raise SqlError(f"A query is needed here, found {found}; write a SELECT.")
    return node


def read_condition(text: str) -> exp.Expr:
    try:
        # The condition starts its own line, so that an error's column is right.
        node = parse(f"SELECT 1 WHERE\n{text}")
    except SqlError as error:
        raise SqlError(f"`where` is not a condition: {error}") from None
    if not isinstance(node, exp.Select) or clauses(node) != {"expressions", "where"}:
        raise SqlError(f"`where` must be one condition and nothing more, found {text!r}.")
    condition: exp.Expr = node.args["where"].this
    return condition


def _read_write(node: exp.Expr, verb: str) -> kinds.Statement:
    if isinstance(node, exp.Update | exp.Delete | exp.Merge) and node.this:
        check_row_change(node)
        if node.this.alias_column_names:
            raise SqlError(f"The table that {verb} changes may have an alias, but its columns may not.")
        return kinds.ChangeRows(_target(node.this, {"alias"}), node)
    if not isinstance(node, exp.Insert) or not isinstance(node.expression, exp.Query | exp.Values):
        raise SqlError(f"Nova does not run this form of {verb}; see Trino's manual for the one it has.")
    allow_clauses(node, "INSERT", {"this", "expression"})
    table, columns = (
        (node.this.this, node.this.expressions) if isinstance(node.this, exp.Schema) else (node.this, [])
    )
    for column in columns:
        if not isinstance(column, exp.Identifier):
            raise SqlError(f"The column list takes names only, found {column.sql('trino')}.")
    return kinds.Insert(_target(table, set()), [column.name for column in columns], node.expression.copy())


def _target(node: exp.Expr, allowed: set[str]) -> TableName:
    name = table_name(node)
    allow_clauses(node, f"a write to {name}", {"this", "db", "catalog", *allowed})
    return name


def _read_show(words: Words) -> kinds.Statement:
    what = words.one_of("CATALOGS", "SCHEMAS", "TABLES", "COLUMNS", "CREATE")
    if what == "CREATE":
        is_view = words.one_of("TABLE", "VIEW") == "VIEW"
        return words.ending(kinds.ShowCreate(words.table(), "view" if is_view else "table"))
    if what == "CATALOGS":
        return words.ending(kinds.ShowCatalogs(_like(words)))
    if what == "SCHEMAS":
        catalog = words.identifier() if words.take("FROM") or words.take("IN") else DEFAULT_CATALOG
        return words.ending(kinds.ShowSchemas(TableName(catalog, "", ""), _like(words)))
    words.one_of("FROM", "IN")
    return (
        _read_describe(words)
        if what == "COLUMNS"
        else words.ending(kinds.ShowTables(words.schema(), _like(words)))
    )


def _like(words: Words) -> str | None:
    return words.string() if words.take("LIKE") else None


def _read_describe(words: Words) -> kinds.Statement:
    return words.ending(kinds.Describe(words.table()))


_READERS: dict[str, Callable[[Words], kinds.Statement]] = {
    "CREATE": lambda words: definitions.read_create(words, read_query),
    "ALTER": definitions.read_alter,
    "DROP": definitions.read_drop,
    "COMMENT": definitions.read_comment,
    "SHOW": _read_show,
    "DESCRIBE": _read_describe,
    "DESC": _read_describe,
}
