"""Parses CSV text whose layout is known, a block of whole records at a time."""

import codecs
import re
from collections.abc import Generator, Iterator
from functools import reduce
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import Chunk, shown
from airflow_nova.providers.files.data_file import MAX_RECORD_BYTES, DataFile
from airflow_nova.providers.files.header import Header

_LINE_BREAK = re.compile(rb"\r\n|\r|\n")


def _line_breaks(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


class BlockParser:
    """Arrow parses the fields. It forgives broken quotes, losing text, so the quoting is checked first."""

    def __init__(self, file: DataFile, header: Header, delimiter: str, is_spaced: bool) -> None:
        self._file, self._header, self._delimiter = file, header, delimiter
        self._line = 1
        gap = rf"\x{ord(delimiter):02x}"
        pad, first = (" *", rf'[^" {gap}\r\n]') if is_spaced else ("", rf'[^"{gap}\r\n]')
        ended_field = rf'{pad}((?:"[^"]*(?:""[^"]*)*"|{first}[^{gap}\r\n]*|)[{gap}\r\n])'
        self._records = f"^(?:{ended_field})*$"
        self._spaced_field = ended_field if is_spaced else None
        # The same grammar for Python, which can tell where a match ends, but must not backtrack.
        opened = rf'{pad}"[^"]*+(?:""[^"]*+)*+'
        field = rf'(?>{opened}"|{pad}{first}[^{gap}\r\n]*+|{pad})'
        record = rf"(?:{field}{gap})*+{field}(?:\r\n|\r|\n)"
        self._record = re.compile(record.encode())
        self._whole_records = re.compile(f"(?:{record})*+".encode())
        self._unfinished = re.compile(rf"(?:{field}{gap})*+(?:{opened}|{field}\r?)".encode())

    def chunks(self, blocks: Iterator[bytes]) -> Iterator[Chunk]:
        rest = self._skip_header(next(blocks))
        for block in blocks:
            rest = yield from self._take(rest, is_last=False)
            rest += block
        yield from self._take(rest if rest.endswith(b"\n") else rest + b"\n", is_last=True)

    def _skip_header(self, text: bytes) -> bytes:
        if self._header.row is None:
            return text
        self._line = self._header.row.number
        if self._line > 1:
            text = _LINE_BREAK.split(text, self._line - 1)[-1]
        names = self._record.match(text + b"\n")
        if names is None:
            raise self._broken_quote(text)
        self._line += _line_breaks(names[0])
        return text[names.end() :]

    def _take(self, text: bytes, is_last: bool) -> Generator[Chunk, None, bytes]:
        """Parses the whole records at the start of the text and returns the rest."""
        # A last \r may be half of a line break.
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        if b'"' in text and not self._is_well_quoted(text[:end]):
            # Most often the cut fell in a quoted field, whose record starts at an earlier line.
            opening = text.rfind(b'"', 0, end)
            earlier = text.rfind(b"\n", 0, opening) + 1
            if self._is_well_quoted(text[:earlier]):
                whole = self._whole_records.match(text, earlier, end)
            else:
                whole = self._whole_records.match(text, 0, end)
            end = whole.end() if whole else 0
        if end:
            yield self._parse(text[:end])
        rest = text[end:]
        if rest and (is_last or not self._unfinished.fullmatch(rest)):
            raise self._broken_quote(rest)
        if len(rest) > MAX_RECORD_BYTES:
            raise DataError(
                f"{self._file.at(self._line)}: the row is longer than {MAX_RECORD_BYTES >> 20} MiB; "
                "look for a quote that is never closed"
            )
        return rest

    def _is_well_quoted(self, text: bytes) -> bool:
        return pc.match_substring_regex(pa.scalar(text, pa.binary()), self._records).as_py()

    def _broken_quote(self, text: bytes) -> DataError:
        found = shown(text[:200].splitlines()[0].decode(errors="ignore"))
        return DataError(
            f"{self._file.at(self._line)}: {found} opens a quoted field that does not end in a quote before "
            f'{self._delimiter!r} or the end of a line; close it, and write a quote inside it as ""'
        )

    def _parse(self, text: bytes) -> Chunk:
        if self._spaced_field:
            text = pc.replace_substring_regex(pa.scalar(text), self._spaced_field, r"\1").as_py()
        blank: list[int] = []
        misfits: list[arrow_csv.InvalidRow] = []

        def on_wrong_width(row: arrow_csv.InvalidRow) -> str:
            if row.text.replace(self._delimiter, "").strip():
                misfits.append(row)
                return "error"
            blank.append(row.number - 1)
            return "skip"

        names = [str(place) for place in range(len(self._header.names))]
        try:
            table = arrow_csv.read_csv(
                # Arrow would take a leading U+FEFF for a byte-order mark, so it gets one to take.
                pa.BufferReader(codecs.BOM_UTF8 + text if text.startswith(codecs.BOM_UTF8) else text),
                arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 4),
                arrow_csv.ParseOptions(
                    delimiter=self._delimiter, ignore_empty_lines=False, invalid_row_handler=on_wrong_width
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._wrong_width(text, misfits[0]) if misfits else self._file.unreadable(error) from error
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table]
        line_count = _line_breaks(text)
        lines = pc.add(_line_offsets(columns, blank, line_count), self._line)
        self._line += line_count
        return Chunk(*self._header.named(columns, lines), usual_mark="." if self._delimiter == "," else None)

    def _wrong_width(self, text: bytes, row: arrow_csv.InvalidRow) -> DataError:
        record = next(islice(self._record.finditer(text), row.number - 1, None))
        fix = (
            f"put quotes around values that hold {self._delimiter!r}"
            if row.actual_columns > row.expected_columns
            else "complete or remove the row"
        )
        return DataError(
            f"{self._file.at(self._line + _line_breaks(text[: record.start()]))}: {shown(row.text)} has "
            f"{row.actual_columns} fields where {row.expected_columns} are expected; {fix}, "
            "or set `delimiter` or `headerRow`"
        )


def _line_offsets(columns: list[pa.Array], blank: list[int], line_count: int) -> pa.Array:
    """For each row, how many lines of its block come before it."""
    offsets = pa.arange(0, len(columns[0]) + len(blank))
    has_long_rows = len(offsets) < line_count
    if blank:
        offsets = offsets.filter(pc.invert(pc.is_in(offsets, pa.array(blank))))
    if has_long_rows:
        breaks = reduce(pc.add, (pc.count_substring(column, "\n").fill_null(0) for column in columns))
        offsets = pc.add(offsets, pc.subtract(pc.cumulative_sum(breaks), breaks))
    return offsets
