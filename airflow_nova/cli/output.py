"""How commands print: results on standard output, everything else on standard error."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_nova.resources.results import TaskResult

FAILED, INVALID, NOT_SIGNED_IN = 1, 2, 3
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Data must not be able to move the cursor or retitle the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def complain(text: str) -> None:
    print(f"nova: {printable(text)}", file=sys.stderr)


def print_json_line(value: Any) -> None:
    print(json.dumps(value), flush=True)


def _table_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> list[str]:
    from rich.cells import cell_len

    cells = [[printable(_cell(value)) for value in row] for row in (columns, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        for row in cells
    )
    return ["  ".join(row).rstrip() for row in padded]


def _cell(value: Any) -> str:
    if value is None:
        return "NULL"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(*_table_lines(columns, rows), sep="\n")


def print_records(
    records: Iterable[Mapping[str, Any]], columns: Sequence[str], as_json: bool = False
) -> None:
    """These fields of each as a table, or else all of each as a line of JSON."""
    if as_json:
        for record in records:
            print_json_line(record)
        return
    rows = ([record[column] for column in columns] for record in records)
    print_table(
        columns, ([", ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in rows)
    )


def print_task(title: str, result: TaskResult, seconds: float | None = None) -> None:
    print(f"{title}: {result.state}" + (f" in {seconds:.1f} s" if seconds else ""))
    for line in result.summary():
        print(f"  {printable(line)}")
    for check in result.checks:
        if check.sample:
            print(f"  {printable(check.name)}, for example:")
            print(*(f"    {line}" for line in _table_lines(check.columns, check.sample[:5])), sep="\n")
    sys.stdout.flush()
    if result.error:
        complain(f"{title}: {result.error}")
