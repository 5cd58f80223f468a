"""Saying no: before a query runs, and from inside the SQL while it runs."""

from sqlglot import ErrorLevel, exp

from airflow_nova.errors import SqlError

MESSAGE_MARK = "nova: "
"""Starts each message that generated SQL raises, so that it can be found in DuckDB's error."""


class RefusedError(SqlError):
    """Trino may run this, but the embedded engine cannot promise the same answer."""

    def __init__(self, what: str) -> None:
        super().__init__(refusal(what))


def refusal(what: str) -> str:
    return f"The embedded engine does not run {what}; rewrite the statement, or run it on Trino."


def spelling(node: exp.Expr) -> str:
    text = node.sql("trino", unsupported_level=ErrorLevel.IGNORE, comments=False) or node.key
    return text if len(text) <= 80 else f"{text[:77]}..."


def allow_only(node: exp.Expr, *handled: str) -> None:
    """Refuse a node with any clause or flag that its rule does not read."""
    for key, value in node.args.items():
        if value and key not in handled:
            first = value[0] if isinstance(value, list) else value
            raise RefusedError(spelling(first if isinstance(first, exp.Expr) else node).strip())
