"""Text to syntax tree."""

from sqlglot import exp
from sqlglot import parse as parse_statements
from sqlglot.errors import ParseError, TokenError

from airflow_nova.errors import SqlError

MAX_CHARACTERS = 1_000_000


def parse(sql: str) -> exp.Expr:
    """Exactly one Trino statement, with identifiers in lower case."""
    if len(sql) > MAX_CHARACTERS:
        raise SqlError(f"The statement has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}.")
    try:
        statements = [statement for statement in parse_statements(sql, "trino") if statement]
    except ParseError as error:
        first = error.errors[0]
        raise SqlError(f"line {first['line']}:{first['col']}: {first['description']}") from None
    except TokenError as error:
        raise SqlError(str(error)) from None
    except RecursionError:
        raise SqlError("The statement is nested too deeply.") from None
    if len(statements) != 1:
        raise SqlError(f"Expected one statement, found {len(statements)}.")
    for identifier in statements[0].find_all(exp.Identifier):
        identifier.set("this", identifier.name.lower())
    return statements[0]
