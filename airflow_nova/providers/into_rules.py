"""What `into` refuses, on either engine: unnamed columns, and rows that a second run would not replace."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName


def require_names(columns: Iterable[str], query: exp.Expr) -> None:
    """Both engines call an unnamed column `_col0`, which a query may also choose."""
    for position, column in enumerate(columns):
        if column == f"_col{position}" and exp.to_identifier(column) not in query.walk():
            raise SqlError(f"Column {position + 1} of the query has no name; give it one with AS.")


def upsert_key(table: TableName, key: Sequence[str], query_columns: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in key))
    for name in names:
        if name not in map(str.lower, query_columns):
            raise SqlError(f"{table}: key column {name} is not among {', '.join(query_columns)}.")
    return names


def require_whole_rows(table: TableName, columns: Iterable[str], query_columns: Sequence[str]) -> None:
    given = {name.lower() for name in query_columns}
    for name in map(str.lower, columns):
        if name not in given:
            raise SqlError(
                f"{table}, column {name}: an upsert replaces whole rows, but the query lacks it; "
                f"select it, or NULL AS {name}."
            )


def bad_key_clause(quoted_key: Sequence[str]) -> str:
    """Ends a query for `count(*)` and the key, leaving one key that is repeated or has a NULL."""
    nulls = " OR ".join(f"{column} IS NULL" for column in quoted_key)
    return f"GROUP BY {', '.join(quoted_key)} HAVING count(*) > 1 OR {nulls} LIMIT 1"


def refuse_bad_keys(table: TableName, key: Sequence[str], found: Iterable[Sequence[Any]]) -> None:
    for count, *values in found:
        if None in values:
            raise SqlError(f"{table}: key column {key[values.index(None)]} is NULL in a row of the query.")
        shown = ", ".join(f"{name} = {value}" for name, value in zip(key, values, strict=True))
        raise SqlError(f"{table}: the query has {count} rows with {shown}; a key may appear once.")


def refuse_rows_outside(table: TableName, where: str, rows: int, matches: int) -> None:
    if matches < rows:
        raise SqlError(
            f"{table}: {rows - matches:,} of the query's {rows:,} rows lie outside "
            f"`where: {where}`; filter the query by the same condition."
        )
