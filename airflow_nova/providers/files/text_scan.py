"""Reads a file of text once, learning its types, and converts the kept text afterwards."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import Chunk, Fault, Spelling
from airflow_nova.providers.files.column_types import ColumnProfile, Found, Notation, from_text
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.scan import Piece, Target, converted
from airflow_nova.providers.files.spool import Spilled, Spool


class TextScan:
    def __init__(self, file: DataFile, chunks: Iterable[Chunk], spool: Spool) -> None:
        self._file, self._spool = file, spool
        self._profiles: dict[str, ColumnProfile] = {}
        self._kept: list[tuple[int, int, pa.RecordBatch | Spilled]] = []
        self._faults: list[Fault] = []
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
        columns = chunk.columns
        self._faults += chunk.faults
        self._usual_mark = chunk.usual_mark
        for name, values in columns.items():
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
        declared = {target.column: target.type if target.declared else None for target in targets}
        for fault in self._faults:
            if fault.column in declared and (
                not fault.excused_by or fault.excused_by != declared[fault.column]
            ):
                raise DataError(f"{self._file.at(fault.number)}, column {fault.column!r}: {fault.problem}")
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
