"""The DuckDB connection that translated SQL expects, and its errors."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from airflow_nova.providers.dialect.refusals import MESSAGE_MARK, refusal

if TYPE_CHECKING:
    import duckdb

_WORDINGS = {
    rf"{MESSAGE_MARK}(.*?)(?:' to BOOL|'!\n|'!$)": r"\1",
    r"Division by zero": "Division by zero.",
    r"Overflow in (\w+) of (.*?)(?:!|\. You might|\n|$)": r"Overflow in \1 of \2; CAST to a wider type.",
    r"More than one row returned by a subquery": "A subquery used as a value returned more than one row.",
    r"TRY can not be used|inside the TRY expression": refusal(
        "TRY around a subquery, a window or a random value"
    ),
    r"Out of Memory Error": "The statement ran out of memory; read less, or use a larger warehouse.",
    r"Max expression depth": "The statement is too complex; split it up.",
}


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    """Call on each new connection, before its configuration is locked."""
    connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false")


def explain_error(error: duckdb.Error) -> str:
    """The engine's message, without the generated SQL that the user never wrote."""
    text = str(error).partition("\n\nLINE ")[0]
    for pattern, wording in _WORDINGS.items():
        if found := re.search(pattern, text, re.DOTALL):
            return found.expand(wording)
    first_line = text.partition("\n")[0]
    return re.sub(r"^[\w ]+ Error: | when casting from source column \w+", "", first_line)
