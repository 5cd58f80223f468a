"""The DuckDB connection that translated SQL expects, and its errors."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    """Call on each new connection, before its configuration is locked."""
    connection.execute("SET TimeZone = 'UTC'")


def explain_error(error: duckdb.Error) -> str:
    """The engine's message, without the generated SQL that the user never wrote."""
    return str(error).split("\n")[0].partition(" Error: ")[2] or str(error)
