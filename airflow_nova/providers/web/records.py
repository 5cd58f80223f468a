"""JSON objects as a table, typed as a JSON file would be: every digit kept, in bounded memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.column_options import ARROW_TYPES, choose_columns
from airflow_nova.providers.files.column_types import Found, common_type
from airflow_nova.providers.files.data_file import BLOCK_BYTES, DataFile
from airflow_nova.providers.files.json_records import read_json
from airflow_nova.providers.files.scan import Target
from airflow_nova.providers.files.spool import Spool
from airflow_nova.providers.files.text_scan import TextScan
from airflow_nova.providers.resumable import Held, Increment
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.file_options import FileOptions
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import snake_case

Page = Sequence[bytes | msgspec.Raw]
"""Records, each as the text of one JSON object."""

# JSON holds no NUL, and a line break only as layout.
_ONE_A_LINE = bytes.maketrans(b"\n\r\0", b"  \n")
_encode = msgspec.json.Encoder(decimal_format="number").encode


def page_of(records: Iterable[Mapping[str, Any]]) -> Page:
    return list(map(_encode, records))


@contextmanager
def read_records(
    table: str,
    pages: Iterable[Page],
    options: TableOptions,
    held: Held,
    *,
    key: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Iterator[TableRead]:
    """Takes in every page before it yields. `columns` are known beforehand, with their types."""
    if options.where:
        raise ConfigError(f"{table}: `where` needs a database source; filter these rows in a SQL task")
    file = _Fetched(table, Path(), FileOptions(format="jsonl"), pages=pages)
    with ExitStack() as cleanup:
        scan = TextScan(file, read_json(file), Spool(cleanup))
        known = {name: ARROW_TYPES[kind] for name, kind in (columns or {}).items()}
        targets = _targets(table, scan.found, known, held.schema, options)
        schema = pa.schema((name, target.type) for name, target in targets.items())
        pieces = scan.pieces(list(targets.values()))
        if pieces and not scan.found:
            raise DataError(f"{table}: every record is an empty object; check where the records are")

        def batches() -> Iterator[pa.RecordBatch]:
            return (pa.record_batch(arrays, schema=schema) for piece in pieces for arrays in piece.read())

        loaded = {*map(snake_case, targets)}
        if targets and not options.key and (lacking := [k for k in key if snake_case(k) not in loaded]):
            raise ConfigError(
                f"{table}: the key has {lacking[0]!r}, and the columns are {', '.join(targets)}"
            )
        yield TableRead(schema, [batches], sum(piece.rows for piece in pieces), key)


class RecordSource(ABC):
    """`Resumable` and `Peekable`, from its pages. Unless `read_from` is overridden, it reads them all."""

    @abstractmethod
    def discover(self) -> list[str]: ...

    @abstractmethod
    def pages(self, table: str) -> Iterator[Page]:
        """From the start, fetched as they are asked for."""

    def key_of(self, table: str) -> Sequence[str]:
        return ()

    def columns_of(self, table: str) -> Mapping[str, str]:
        """Those that are known beforehand, with types as `types` spells them."""
        return {}

    def scope(self, table: str) -> str:
        return ""

    @contextmanager
    def read_from(self, table: str, options: TableOptions, held: Held) -> Iterator[Increment]:
        with self.typed(table, self.pages(table), options, held) as read:
            yield Increment(read, overlaps=True)

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        return self._with_columns(table, self.pages(table), options)

    def peek(self, table: str, options: TableOptions, rows: int) -> AbstractContextManager[TableRead]:
        return self._with_columns(
            table, [list(islice(chain.from_iterable(self.pages(table)), rows))], options
        )

    def check(self, table: str) -> None:
        next(self.pages(table), None)

    def typed(
        self, table: str, pages: Iterable[Page], options: TableOptions, held: Held
    ) -> AbstractContextManager[TableRead]:
        return read_records(
            table, pages, options, held, key=self.key_of(table), columns=self.columns_of(table)
        )

    @contextmanager
    def _with_columns(self, table: str, pages: Iterable[Page], options: TableOptions) -> Iterator[TableRead]:
        with self.typed(table, pages, options, Held()) as read:
            if not read.schema.names:
                raise DataError(f"{table}: has no record to take columns from; list them under `types`")
            yield read


@dataclass(frozen=True)
class _Fetched(DataFile):
    pages: Iterable[Page] = ()

    @property
    def unit(self) -> str:
        return "record"

    def blocks(self) -> Iterator[bytes]:
        block = bytearray()
        for page in filter(None, self.pages):
            block += b"\0".join(page) + b"\0"
            if len(block) >= BLOCK_BYTES:
                yield bytes(block).translate(_ONE_A_LINE)
                block.clear()
        yield bytes(block).translate(_ONE_A_LINE)


def _targets(
    table: str,
    found: Mapping[str, Found],
    known: Mapping[str, pa.DataType],
    held_schema: pa.Schema | None,
    options: TableOptions,
) -> dict[str, Target]:
    """A record may leave a field out, so a column stays though no record of this read has it."""
    held = {f.name: pa.string() if f.type == pa.large_string() else f.type for f in held_schema or ()}
    names = list(dict.fromkeys([*known, *found]))
    # Only a first read with records can show that an option names a column which does not exist.
    unseen = [*held, *options.types, *(options.exclude or ())] if held or not found else []
    for name in unseen:
        if snake_case(name) not in map(snake_case, names):
            names.append(name)
    if not (found or known or held or options.types):
        return {}
    targets = {}
    for name, declared in choose_columns(table, names, options).items():
        kind, before = found.get(name, pa.null()), held.get(snake_case(name))
        # A column keeps its type if that holds the new values: text stays text, though they are all numbers.
        fits = before is not None and common_type([kind, before]) == before
        fixed = declared or known.get(name) or (before if fits else None)
        targets[name] = Target(name if name in found else None, fixed or common_type([kind]), bool(fixed))
    return targets
