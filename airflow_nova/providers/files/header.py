"""Finds the column names in a grid of text, and turns the rows under them into chunks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import shown, trimmed, without
from airflow_nova.providers.files.data_file import MAX_COLUMNS, DataFile

SAMPLE_ROWS = 50
_MAX_TITLE_ROWS = 10
_VALUE = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ 'TZ\u00a0\u202f]*|true|false", re.IGNORECASE)
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    number: int
    cells: Sequence[str]

    @property
    def filled(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if cell.strip()]


class Header:
    """The names of a grid's columns. `row` is None where the file has no header."""

    def __init__(self, file: DataFile, head: Sequence[Row]) -> None:
        self._file = file
        self._last: Row | None = None
        rows = [row for row in head if row.filled]
        if not rows:
            raise DataError(f"{file}: is empty; give it a header row, or narrow the `files` pattern")
        self.row = None if file.options.header_row == 0 else self._find(rows)
        self.names = [cell.strip() for cell in self.row.cells] if self.row else [""] * len(rows[0].cells)
        if len(self.names) > MAX_COLUMNS:
            raise DataError(f"{file}: has {len(self.names)} columns; the limit is {MAX_COLUMNS}")
        places: dict[str, int] = {}
        for place, name in enumerate(self.names, 1):
            if self.row and name and places.setdefault(name, place) != place:
                raise DataError(
                    f"{file.at(self.row.number)}: columns {places[name]} and {place} are both named "
                    f"{shown(name)}; rename one, or set `headerRow` if these are not the column names"
                )

    def _find(self, rows: Sequence[Row]) -> Row:
        file, first = self._file, rows[0]
        if wanted := file.options.header_row:
            for row in rows:
                if row.number == wanted:
                    return row
            raise DataError(f"{file.at(wanted)}: holds no column names; correct `headerRow`")
        top = rows[: _MAX_TITLE_ROWS + 1]
        place = next((place for place, row in enumerate(top) if len(row.filled) > 1), 0)
        row, below = rows[place], rows[place + 1 :]
        has_values = any(_VALUE.fullmatch(cell.strip()) for cell in row.cells)
        if place and (has_values or not _labels_values(row, below)):
            # A table of two columns whose first is an unnamed index, as data frames are saved.
            if first.filled == [1] and len(first.cells) == 2:
                return first
            raise DataError(
                f"{file.at(first.number)}: {shown(first.cells[first.filled[0]])} may be a title or a column "
                f"name, as {file.unit} {row.number} has more fields; set `headerRow` to the {file.unit} "
                "that holds the column names" + (", or set `delimiter`" if file.format == "csv" else "")
            )
        if has_values and not _labels_values(row, below):
            raise DataError(
                f"{file.at(row.number)}: {shown(', '.join(row.cells))} looks like data; set `headerRow` to "
                f"{row.number} if these are the column names, or to 0 if there are none"
            )
        return row

    def named(self, columns: Sequence[pa.Array], numbers: pa.Array) -> tuple[dict[str, pa.Array], pa.Array]:
        """The columns by name and their row numbers, without empty rows and empty unnamed columns."""
        keep = _filled_rows(columns)
        if keep is not None:
            columns, numbers = [column.filter(keep) for column in columns], numbers.filter(keep)
        if len(numbers):
            self._last = Row(numbers[-1].as_py(), [column[-1].as_py() or "" for column in columns])
        named = {}
        for index, column in enumerate(columns):
            if not self.names[index]:
                first = pc.index(trimmed(column).is_valid(), True).as_py()
                if first < 0:
                    continue
                self._check_unnamed(index, numbers[first].as_py(), column[first].as_py())
            named[self.name(index)] = without(self._file.options.null_values, column)
        return named, numbers

    def refuse_total_row(self) -> None:
        """Call after the last row. Loaded as data, a row of totals would double every sum."""
        last = self._last
        if last is None or self._file.options.footer_rows is not None:
            return
        label, *others = [last.cells[index].strip() for index in last.filled] or [""]
        if _TOTAL.fullmatch(label) and any(map(_VALUE.fullmatch, others)):
            raise DataError(
                f"{self._file.at(last.number)}: {shown(label)} looks like the start of a row of totals; "
                "set `footerRows` to 1 to leave it out, or to 0 to load it"
            )

    def _check_unnamed(self, index: int, number: int, value: str) -> None:
        # An unnamed first column is a data frame's index; any other hints at a title taken for the header.
        if self.row and index and self._file.options.header_row is None:
            raise DataError(
                f"{self._file.at(number)}: column {index + 1} holds {shown(value)} but has no name in "
                f"{self._file.unit} {self.row.number}; name it, or set `headerRow` to the {self._file.unit} "
                "that holds the column names"
            )

    def name(self, index: int) -> str:
        if self.names[index]:
            return self.names[index]
        name = f"column_{index + 1}"
        while name in self.names:
            name += "_unnamed"
        return name


def _labels_values(row: Row, below: Sequence[Row]) -> bool:
    """Whether a word in the row stands over a column of numbers or dates, which a data row would not."""
    for index in row.filled:
        cells = [other.cells[index].strip() for other in below if index < len(other.cells)]
        values = [cell for cell in cells if cell]
        if values and not _VALUE.fullmatch(row.cells[index].strip()) and all(map(_VALUE.fullmatch, values)):
            return True
    return False


def _filled_rows(columns: Sequence[pa.Array]) -> pa.Array | None:
    """Which rows hold something; None if all do."""
    if len(columns) == 1:
        # Here `""` is the only way to write an empty value, so it is a row.
        return columns[0].is_valid()
    filled = []
    for column in columns:
        filled.append(trimmed(column).is_valid())
        if not filled[-1].false_count:
            return None
    return reduce(pc.or_, filled)
