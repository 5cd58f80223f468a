"""Which statements the embedded engine runs, and what each one asks for."""

from __future__ import annotations

from dataclasses import dataclass

from sqlglot import exp, tokenize

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import parse
from airflow_nova.resources.names import TableName
from airflow_nova.settings import DEFAULT_CATALOG

_SUPPORTED = "queries, CREATE SCHEMA, CREATE TABLE AS and INSERT"
_VERBS_WITH_AN_OBJECT = {"CREATE", "DROP", "ALTER", "SHOW", "TRUNCATE", "START", "REFRESH"}


@dataclass(frozen=True)
class Query:
    query: exp.Expr


@dataclass(frozen=True)
class CreateSchema:
    catalog: str
    schema: str
    if_not_exists: bool


@dataclass(frozen=True)
class CreateTableAs:
    table: TableName
    columns: list[str]
    query: exp.Expr
    or_replace: bool
    if_not_exists: bool
    with_data: bool


@dataclass(frozen=True)
class Insert:
    table: TableName
    columns: list[str]
    query: exp.Expr


def read_statement(sql: str) -> Query | CreateSchema | CreateTableAs | Insert:
    node = parse(sql)
    if isinstance(node, exp.Query | exp.Values):
        return Query(node)
    if isinstance(node, exp.Create) and node.kind == "SCHEMA":
        return _create_schema(node)
    if isinstance(node, exp.Create) and node.kind == "TABLE":
        return _create_table(node)
    if isinstance(node, exp.Insert):
        _refuse_clauses(node, "INSERT", {"this", "expression"})
        return Insert(*_target(node.this), _source(node, "INSERT"))
    raise SqlError(f"The embedded engine does not run {_statement_name(node, sql)}; it runs {_SUPPORTED}.")


def read_query(sql: str) -> exp.Expr:
    node = parse(sql)
    if not isinstance(node, exp.Query | exp.Values):
        raise SqlError(f"`into` needs a query, found {_statement_name(node, sql)}; write a SELECT.")
    return node


def read_condition(text: str) -> exp.Expr:
    try:
        # The condition starts its own line, so that an error's column is right.
        node = parse(f"SELECT 1 WHERE\n{text}")
    except SqlError as error:
        raise SqlError(f"`where` is not a condition: {error}") from None
    if not isinstance(node, exp.Select) or _clauses(node) != {"expressions", "where"}:
        raise SqlError(f"`where` must be one condition and nothing more, found {text!r}.")
    return node.args["where"].this


def table_name(node: exp.Expr) -> TableName:
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        raise SqlError(f"{node.sql('trino')} is not a table name; write catalog.schema.table.")
    if node.args.get("version") or node.args.get("when"):
        raise SqlError("The embedded engine does not run FOR VERSION AS OF or FOR TIMESTAMP AS OF.")
    if not node.db:
        raise SqlError(f"Table {node.name} needs a schema; write {DEFAULT_CATALOG}.<schema>.{node.name}.")
    return TableName(node.catalog or DEFAULT_CATALOG, node.db, node.name)


def _create_schema(node: exp.Create) -> CreateSchema:
    _refuse_clauses(node, "CREATE SCHEMA", {"this", "kind", "exists"})
    if node.this.name or not node.this.db:
        raise SqlError(f"{node.this.sql('trino')} is not a schema name; write catalog.schema.")
    return CreateSchema(node.this.catalog or DEFAULT_CATALOG, node.this.db, bool(node.args.get("exists")))


def _create_table(node: exp.Create) -> CreateTableAs:
    query = _source(node, "CREATE TABLE")
    _refuse_clauses(node, "CREATE TABLE", {"this", "kind", "expression", "exists", "replace", "properties"})
    or_replace, if_not_exists = bool(node.args.get("replace")), bool(node.args.get("exists"))
    if or_replace and if_not_exists:
        raise SqlError("OR REPLACE and IF NOT EXISTS cannot be used together; drop one.")
    with_data = True
    for option in node.args.get("properties") or []:
        if not isinstance(option, exp.WithDataProperty):
            raise SqlError(f"The embedded engine does not run CREATE TABLE with {option.sql()}.")
        with_data = not option.args.get("no")
    return CreateTableAs(*_target(node.this), query, or_replace, if_not_exists, with_data)


def _target(node: exp.Expr) -> tuple[TableName, list[str]]:
    table, columns = (node.this, node.expressions) if isinstance(node, exp.Schema) else (node, [])
    name = table_name(table)
    _refuse_clauses(table, f"a write to {name}", {"this", "db", "catalog"})
    for column in columns:
        if not isinstance(column, exp.Identifier):
            raise SqlError(f"The column list of {name} takes names only, found {column.sql('trino')}.")
    return name, [column.name for column in columns]


def _source(node: exp.Expr, statement: str) -> exp.Expr:
    if not isinstance(node.expression, exp.Query | exp.Values):
        raise SqlError(f"The embedded engine does not run {statement} without a query; add a SELECT.")
    return node.expression.copy()


def _clauses(node: exp.Expr) -> set[str]:
    return {key for key, value in node.args.items() if value}


def _refuse_clauses(node: exp.Expr, statement: str, known: set[str]) -> None:
    for key in sorted(_clauses(node) - known):
        raise SqlError(f"The embedded engine does not run {statement} with {key.strip('_').upper()}.")


def _statement_name(node: exp.Expr, sql: str) -> str:
    if isinstance(node, exp.Create):
        return f"CREATE {node.kind}"
    if isinstance(node, exp.Update | exp.Delete | exp.Merge):
        return node.key.upper()
    words = " ".join(token.text for token in tokenize(sql, "trino")[:2]).upper().split()
    return " ".join(words[:2] if words[0] in _VERBS_WITH_AN_OBJECT else words[:1])
