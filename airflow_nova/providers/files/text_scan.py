"""Reads a file of text once, learning its types, and converts the kept text afterwards."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.files.chunk import Chunk, Spelling, null_where
from airflow_nova.providers.files.column_types import ColumnProfile, Found, Notation, from_text
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.scan import Piece, Target, converted
from airflow_nova.providers.files.spool import Spilled, Spool


class TextScan:
    def __init__(self, file: DataFile, chunks: Iterable[Chunk], spool: Spool) -> None:
        self._file, self._spool = file, spool
        self._profiles: dict[str, ColumnProfile] = {}
        self._kept: list[tuple[int, int, pa.RecordBatch | Spilled]] = []
        self._usual_mark: str | None = None
        # Arrow releases the interpreter, so one chunk is examined while the next is parsed.
        with ThreadPoolExecutor(1) as examiner:
            previous: Future[None] | None = None
            for chunk in chunks:
                if previous:
                    previous.result()
                previous = examiner.submit(self._take, chunk)
            if previous:
                previous.result()
        profiles = self._profiles.values()
        marks = {mark for profile in profiles if (mark := profile.evident_mark)}
        orders = {order for profile in profiles if (order := profile.evident_order)}
        for profile in profiles:
            profile.settle(marks, orders, self._usual_mark)

    def _take(self, chunk: Chunk) -> None:
        columns = dict(chunk.columns)
        self._usual_mark = chunk.usual_mark
        for name, values in columns.items():
            if null_values := self._file.options.null_values:
                is_null = pc.is_in(pc.utf8_trim_whitespace(values), pa.array(null_values))
                values = columns[name] = null_where(is_null, values)
            if name not in self._profiles:
                self._profiles[name] = ColumnProfile(self._file, name)
            self._profiles[name].observe(values, chunk.numbers, chunk.spellings.get(name, Spelling.FREE))
        if len(chunk.numbers):
            batch = pa.record_batch([chunk.numbers, *columns.values()], names=["", *columns])
            self._kept.append((len(batch), batch.nbytes, self._spool.keep(batch)))

    @property
    def found(self) -> dict[str, Found]:
        return {name: profile.found for name, profile in self._profiles.items()}

    def pieces(self, targets: Sequence[Target]) -> list[Piece]:
        notations = {
            target.column: self._profiles[target.column].notation(target.type, target.declared)
            for target in targets
            if target.column is not None
        }
        return [
            Piece(rows, size, partial(_convert, self._file, kept, targets, notations))
            for rows, size, kept in self._kept
        ]


def _convert(
    file: DataFile, kept: pa.RecordBatch | Spilled, targets: Sequence[Target], notations: dict[str, Notation]
) -> Iterator[list[pa.Array]]:
    batch = kept.load() if isinstance(kept, Spilled) else kept
    numbers, *values = batch.columns
    text = dict(zip(batch.schema.names[1:], values, strict=True))

    def column(target: Target) -> pa.Array:
        if target.column is None or target.column not in text:
            return pa.nulls(len(batch), target.type)
        convert = partial(from_text, target=target.type, notation=notations[target.column])
        return converted(file, target, text[target.column], numbers, convert)

    yield [column(target) for target in targets]
