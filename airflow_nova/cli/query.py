"""`nova sql`"""

from __future__ import annotations

import csv
import json
import os
import sys
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from airflow_nova.cli.output import complain, table_lines
from airflow_nova.errors import ConfigError

app = typer.Typer()
_TABLE_ROWS = 1000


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
) -> None:
    """Run one SQL statement on the lake."""
    from airflow_nova.runtime.context import open_engine
    from airflow_nova.runtime.rows import json_rows
    from airflow_nova.settings import Settings

    if os.environ.get("NOVA_URL"):
        raise ConfigError("`nova sql` reads the lake in NOVA_HOME, not a server's; unset NOVA_URL")
    if max_rows is None and output is Format.TABLE:
        max_rows = _TABLE_ROWS
    with open_engine(Settings.load()).execute(_statement(text, file)) as answer:
        rows = (row for batch in answer.batches for row in json_rows(batch))
        _print(output, [column._asdict() for column in answer.columns], rows, max_rows)


def _statement(text: str | None, file: Path | None) -> str:
    from airflow_nova.resources.bundle.document import read_text

    if text is not None and file is None:
        return text
    if file is not None and text is None:
        return read_text(file)
    raise ConfigError("give either a statement or --file")


def _print(
    output: Format, columns: list[dict[str, str]], rows: Iterator[list[Any]], most: int | None
) -> None:
    names, shown = [column["name"] for column in columns], islice(rows, most)
    if output is Format.JSON:
        kept = list(shown)
        truncated = next(rows, None) is not None
        print(json.dumps({"columns": columns, "rows": kept, "row_count": len(kept), "truncated": truncated}))
        return
    if output is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(
            [json.dumps(v) if isinstance(v, list | dict | bool) else v for v in row] for row in shown
        )
    elif names:
        print(*table_lines(names, shown), sep="\n")
    if next(rows, None) is not None:
        complain(f"warning: only the first {most:,} rows are shown; raise --max-rows for more")
