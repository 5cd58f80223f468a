"""Works out the layout of a CSV file from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import Chunk
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.delimited_blocks import BlockParser
from airflow_nova.providers.files.header import SAMPLE_ROWS, Header, Row

_DELIMITERS = ",;\t|"
_HEAD_BYTES = 1 << 20
_SEP_LINE = re.compile(rb'"?sep=([^"\r\n\x00\x80-\xff])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(file: DataFile) -> Iterator[Chunk]:
    blocks = file.blocks()
    start = b""
    while len(start) <= _HEAD_BYTES and (block := next(blocks, None)) is not None:
        start += block
    delimiter = file.options.delimiter
    if announced := _SEP_LINE.match(start):
        delimiter = delimiter or announced[1].decode()
        start = start[announced.end() :]
    head = start[:_HEAD_BYTES].decode(errors="ignore")
    is_whole = len(start) <= _HEAD_BYTES
    delimiter = delimiter or _find_delimiter(file, head, is_whole)
    is_spaced = delimiter != " " and _is_spaced(
        _head_rows(file, head, delimiter, is_whole, skip_spaces=False)
    )
    header = Header(file, _head_rows(file, head, delimiter, is_whole, is_spaced))
    if any("\0" in name for name in header.names):
        raise DataError(f"{file}: the header holds NUL bytes; set `encoding`, perhaps to utf-16-le")
    blocks = chain([start], blocks)
    if file.options.footer_rows:
        blocks = _without_footer(blocks, file.options.footer_rows, delimiter)
    yield from BlockParser(file, header, delimiter, is_spaced).chunks(blocks)
    header.refuse_total_row()


def _is_spaced(rows: list[Row]) -> bool:
    """Whether the file is written `a, b, c`, so that the spaces are no part of its values."""
    rows = [row for row in rows if len(row.cells) > 1]
    if not rows or not all(cell.startswith(" ") for cell in rows[0].cells[1:]):
        return False
    return all(any(cell.startswith(" ") for cell in row.cells[1:]) for row in rows)


def _without_footer(blocks: Iterator[bytes], count: int, delimiter: str) -> Iterator[bytes]:
    tail = b""
    for block in blocks:
        if len(tail) > _HEAD_BYTES < len(block):
            yield tail
            tail = b""
        tail += block
    lines = tail.splitlines(keepends=True)
    while lines and count:
        count -= bool(lines.pop().strip(b" \t\r\n" + delimiter.encode()))
    yield b"".join(lines)


def _head_rows(file: DataFile, head: str, delimiter: str, is_whole: bool, skip_spaces: bool) -> list[Row]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=skip_spaces)
    rows: list[Row] = []
    line, left = 1, SAMPLE_ROWS + (file.options.header_row or 0)
    # A field too long for this reader only ends the sample.
    with suppress(csv.Error):
        for cells in reader:
            row, line = Row(line, cells), reader.line_num + 1
            if row.filled:
                rows.append(row)
            if len(rows) == left:
                return rows
        return rows if is_whole or len(rows) == 1 else rows[:-1]
    return rows


def _find_delimiter(file: DataFile, head: str, is_whole: bool) -> str:
    """The one that cuts the most rows, and best the first too, into the same number of fields."""
    usual = "\t" if file.extension in (".tsv", ".tab") else ","
    scores = {}
    for delimiter in _DELIMITERS:
        rows = _head_rows(file, head, delimiter, is_whole, skip_spaces=True)
        widths = [len(row.cells) for row in rows if row.number >= (file.options.header_row or 0)]
        for width, count in Counter(width for width in widths if width > 1).most_common(1):
            if widths[0] > 1 or (count * 2 >= len(widths) and not file.options.header_row):
                scores[delimiter] = (count, widths[0] == width)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if not best or (usual == "\t" and usual in best):
        return usual
    if len(best) > 1:
        raise DataError(f"{file}: the fields may be split by {' or '.join(map(repr, best))}; set `delimiter`")
    return best[0]
