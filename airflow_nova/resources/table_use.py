"""Finds the tables that a statement reads and writes, without running it."""

from sqlglot import exp, parse
from sqlglot.errors import ParseError, TokenError

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.order import TableUse
from airflow_nova.settings import DEFAULT_CATALOG


def parse_statement(sql: str) -> exp.Expr:
    try:
        statements = [s for s in parse(sql, "trino") if s and not isinstance(s, exp.Semicolon)]
    except ParseError as error:
        first = error.errors[0]
        raise SqlError(f"line {first['line']}:{first['col']}: {first['description']}") from None
    except (TokenError, RecursionError) as error:
        raise SqlError(str(error)) from None
    if len(statements) != 1:
        raise SqlError(f"found {len(statements)} statements; give one")
    return statements[0]


def is_query(statement: exp.Expr) -> bool:
    return isinstance(statement, exp.Query | exp.Values)


def table_use(statement: exp.Expr) -> TableUse:
    target = None if is_query(statement) or isinstance(statement, exp.Describe) else _target(statement)
    use = TableUse()
    for node in statement.find_all(exp.Table):
        # A name without a schema is a CTE or an alias: statements have no default schema.
        if node.db:
            # `orders$snapshots` changes when `orders` does.
            name = (node.catalog or DEFAULT_CATALOG, node.db, node.name.partition("$")[0])
            (use.writes if node is target else use.reads).add(TableName(*map(str.lower, name)))
    return use


def _target(statement: exp.Expr) -> exp.Table | None:
    subject = statement.this
    return (subject if isinstance(subject, exp.Expr) else statement).find(exp.Table)
