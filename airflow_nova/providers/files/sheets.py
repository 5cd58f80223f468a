"""Reads spreadsheets. Cells become text, and are typed like any other."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.files.chunk import Chunk, Fault, Spelling, any_match
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.formulas import uncalculated_cells
from airflow_nova.providers.files.header import SAMPLE_ROWS, Header, Row

MAX_WORKBOOK_BYTES = 200 << 20
_CHUNK_CELLS = 1 << 19
_MARKED = r"\s*[-+(]?[1-9]\d{0,2}[.,]\d{3}[-)]?\s*"


def _number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) <= 2**53 else repr(value)


def _duration(value: timedelta) -> str:
    return f"{'-' if value < timedelta() else ''}PT{_number(abs(value).total_seconds())}S"


_TEXT: dict[type, Callable[[Any], str | None]] = {
    type(None): lambda _: None,
    str: str,
    int: str,
    float: _number,
    bool: lambda value: "true" if value else "false",
    date: date.isoformat,
    datetime: str,
    time: time.isoformat,
    timedelta: _duration,
    CellError: lambda error: error.value,
}


def _texts(cells: Sequence[Any]) -> list[str | None]:
    return [_TEXT[type(cell)](cell) for cell in cells]


@contextmanager
def _opened(file: DataFile) -> Iterator[CalamineWorkbook]:
    try:
        if file.path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise DataError(f"{file}: is over {MAX_WORKBOOK_BYTES >> 20} MiB; save it as CSV or Parquet")
        # Given a path, calamine would go by its extension, which a stored file lacks.
        with (
            file.path.open("rb") as stream,
            CalamineWorkbook.from_filelike(stream) as workbook,
        ):
            yield workbook
    except (CalamineError, OSError) as error:
        raise file.unreadable(error) from error


def _sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """From the sheet's first row, and its first column in use."""
    return sheet.iter_rows(preserve_errors=True, empty_as_none=True) if sheet.start else iter(())


def _filled(sheet: CalamineSheet) -> Iterator[Row]:
    for number, cells in enumerate(_rows(sheet), 1):
        row = Row(number, [text or "" for text in _texts(cells)])
        if row.filled:
            yield row


def sheets_of(file: DataFile) -> list[str]:
    """The sheet that was asked for, or else all that hold a value, hidden ones too."""
    with _opened(file) as workbook:
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if (wanted := file.options.sheet) is not None:
            found = [name for name in names if name.strip().lower() == wanted.strip().lower()]
            if not found:
                raise ConfigError(
                    f"{file}: has no sheet {wanted!r}; set `sheet` to one of {', '.join(names)}"
                )
            return found[:1]
        if len(names) > 1:
            names = [name for name in names if any(_filled(_sheet(workbook, name)))]
    if not names:
        raise DataError(f"{file}: is empty; give it a header row, or narrow the `files` pattern")
    return names


def read_sheet(file: DataFile) -> Iterator[Chunk]:
    with _opened(file) as workbook:
        sheet = _sheet(workbook, file.sheet or sheets_of(file)[0])
    head = islice(_filled(sheet), SAMPLE_ROWS + (file.options.header_row or 0))
    header = Header(file, list(head))
    number = header.row.number + 1 if header.row else 1
    end = None
    if footer_rows := file.options.footer_rows:
        end = deque(_filled(sheet), footer_rows)[0].number - 1
    body = islice(_rows(sheet), number - 1, end)
    step = _CHUNK_CELLS // len(header.names)
    # An empty chunk comes first, so that a sheet with only a header has its columns.
    yield replace(_chunk(file, header, [], number), faults=_missing_results(file, header, sheet))
    for rows in iter(lambda: list(islice(body, step)), []):
        yield _chunk(file, header, rows, number)
        number += len(rows)
    header.refuse_total_row()


def _chunk(file: DataFile, header: Header, rows: list[list[Any]], first: int) -> Chunk:
    grid: list[Sequence[Any]] = list(zip(*rows, strict=True)) or [[] for _ in header.names]
    texts = [pa.array(_texts(cells), pa.string()) for cells in grid]
    columns, numbers = header.named(texts, pa.arange(first, first + len(rows)))
    spellings: dict[str, Spelling] = {}
    faults: list[Fault] = []
    for index, cells in enumerate(grid):
        name, kinds = header.name(index), set(map(type, cells))
        spellings[name] = Spelling.MACHINE if kinds & {int, float} else Spelling.FREE
        if str in kinds and file.options.decimal_mark != ".":
            typed = pc.filter(texts[index], pa.array([isinstance(cell, str) for cell in cells]))
            if any_match(typed, _MARKED):
                spellings[name] |= Spelling.MARKED
        if CellError in kinds:
            faults += islice(_error_cells(file, name, cells, first), 1)
        if time in kinds:
            faults += islice(_lost_dates(name, cells, first), 1)
    return Chunk(columns, numbers, spellings, faults=faults)


def _error_cells(file: DataFile, column: str, cells: Sequence[Any], first: int) -> Iterator[Fault]:
    fix = "correct it, list it in `nullValues`, or keep it as text with varchar in `types`"
    for number, cell in enumerate(cells, first):
        if isinstance(cell, CellError) and cell.value not in file.options.null_values:
            yield Fault(column, number, f"the cell holds the error {cell.value}; {fix}", pa.string())


def _lost_dates(column: str, cells: Sequence[Any], first: int) -> Iterator[Fault]:
    """Calamine gives only the time of a date before 1900, which shows among dates, or as all midnights."""
    times = {number: cell for number, cell in enumerate(cells, first) if isinstance(cell, time)}
    if set(times.values()) == {time()} or any(isinstance(cell, date) for cell in cells):
        fix = "write such dates as text, or declare the column time in `types` if it holds only times"
        for number, cell in times.items():
            yield Fault(column, number, f"{cell} is a time, or a date before 1900; {fix}", pa.time64("us"))


def _missing_results(file: DataFile, header: Header, sheet: CalamineSheet) -> list[Fault]:
    problem = "the formula was saved without its result; open the file in a spreadsheet program and save it"
    first_column = sheet.start[1] if sheet.start else 0
    faults: dict[str, Fault] = {}
    try:
        for number, place in uncalculated_cells(file.path, sheet.name):
            index = place - first_column
            if 0 <= index < len(header.names) and (header.row is None or number > header.row.number):
                faults.setdefault(header.name(index), Fault(header.name(index), number, problem))
    except (BadZipFile, LookupError, ParseError) as error:
        raise file.unreadable(error) from error
    return list(faults.values())
