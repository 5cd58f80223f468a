"""`nova sql`"""

from __future__ import annotations

import json
import sys
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from airflow_nova.cli import warehouses
from airflow_nova.cli.options import names_a_server
from airflow_nova.cli.output import FAILED, complain, print_table
from airflow_nova.cli.query_results import Result, held_result, local_result, whole_result
from airflow_nova.errors import ConfigError
from airflow_nova.runtime.rows import csv_text

app = typer.Typer()
app.add_typer(warehouses.app, name="warehouse")
_TABLE_ROWS = 1000
_CSV_ROWS_AT_ONCE = 1000


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


@app.command()
def sql(
    text: Annotated[str | None, typer.Argument(help="One statement, in Trino's dialect.")] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", exists=True, dir_okay=False, help="Read it from a file.")
    ] = None,
    output: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    max_rows: Annotated[
        int | None, typer.Option(min=0, help=f"Print no more than this; {_TABLE_ROWS} for a table.")
    ] = None,
    long: Annotated[
        bool, typer.Option("--long", help="On a server: poll in short requests, and read up to 100,000 rows.")
    ] = False,
) -> None:
    """Run one SQL statement: on the server if NOVA_URL or NOVA_TOKEN is set, or else in this process."""
    statement = _statement(text, file)
    if max_rows is None and output is Format.TABLE:
        max_rows = _TABLE_ROWS
    if not names_a_server():
        opened = local_result(statement)
    else:
        opened = held_result(statement, max_rows) if long else whole_result(statement)
    with opened as result:
        count, is_cut = _print(output, result, max_rows)
    if is_cut and count == max_rows:
        complain(f"warning: only the first {count:,} rows are shown; raise --max-rows for more")
    elif is_cut:
        advice = "select fewer, or page with ORDER BY and OFFSET" if long else "--long reads up to 100,000"
        complain(f"the server cut the answer after {count:,} rows; {advice}")
        raise typer.Exit(FAILED)


def _statement(text: str | None, file: Path | None) -> str:
    from airflow_nova.resources.bundle.document import read_text

    if text is not None and file is None:
        return text
    if file is not None and text is None:
        return read_text(file)
    raise ConfigError("give either a statement or --file")


def _print(output: Format, result: Result, most: int | None) -> tuple[int, bool]:
    """How many rows were printed, and whether there are more."""
    names, shown = [column["name"] for column in result.columns], islice(result.rows, most)
    if output is Format.CSV:
        count = 0
        sys.stdout.write(csv_text([names] if names else [], "\n"))
        while rows := list(islice(shown, _CSV_ROWS_AT_ONCE)):
            sys.stdout.write(csv_text(rows, "\n"))
            count += len(rows)
        return count, result.has_more()
    rows, is_cut = list(shown), result.has_more()
    if output is Format.JSON:
        answer = {"columns": result.columns, "rows": rows, "row_count": len(rows), "truncated": is_cut}
        print(json.dumps(answer | {"query_id": result.query_id, "stats": dict(result.stats or {}) or None}))
    elif names:
        print_table(names, rows)
    return len(rows), is_cut
