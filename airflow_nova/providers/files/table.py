"""Joins the files of one table into one schema and its parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import pyarrow as pa

from airflow_nova.errors import DataError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.files.column_types import common_type
from airflow_nova.providers.files.data_file import DataFile
from airflow_nova.providers.files.scan import Piece, Scan, Target
from airflow_nova.providers.files.spool import Spool
from airflow_nova.providers.files.text_scan import TextScan
from airflow_nova.providers.source import Part, TableRead
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import snake_case

# Below this, starting a worker process costs more than it saves.
PART_BYTES = 128 << 20


def plan_table(table: str, files: Sequence[DataFile], options: TableOptions, cleanup: ExitStack) -> TableRead:
    spool = Spool(cleanup)
    scans = [_scan(file, spool) for file in files]
    found = [scan.found for scan in scans]
    names = _unite([list(columns) for columns in found])
    columns = list(dict.fromkeys(column for own_names in names for column in own_names))
    if not columns:
        raise DataError(f"{files[0]}: holds no record to take columns from; narrow the `files` pattern")
    declared = choose_columns(table, columns, options)
    types = {
        column: kind
        or common_type([kinds[own[column]] for own, kinds in zip(names, found, strict=True) if column in own])
        for column, kind in declared.items()
    }
    pieces = [
        piece
        for scan, own in zip(scans, names, strict=True)
        for piece in scan.pieces(
            [Target(own.get(column), kind, declared[column] is not None) for column, kind in types.items()]
        )
    ]
    schema = pa.schema(types.items())
    return TableRead(schema, _parts(schema, pieces), sum(piece.rows for piece in pieces))


def _scan(file: DataFile, spool: Spool) -> Scan:
    # A load pays for importing only the readers it needs.
    match file.format:
        case "csv":
            from airflow_nova.providers.files.delimited import read_delimited

            return TextScan(file, read_delimited(file), spool)
        case "json" | "jsonl":
            from airflow_nova.providers.files.json_records import read_json, with_true_format

            file = with_true_format(file)
            return TextScan(file, read_json(file), spool)
        case "spreadsheet":
            from airflow_nova.providers.files.sheets import read_sheet

            return TextScan(file, read_sheet(file), spool)
        case "parquet":
            from airflow_nova.providers.files.parquet import ParquetScan

            return ParquetScan(file)


def _unite(files: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """For each file, the table's name of each column and the file's own. The first spelling wins."""
    spellings: dict[str, str] = {}
    united = []
    for columns in files:
        keys = [snake_case(column) for column in columns]
        counts = Counter(keys)
        # Names that collide within a file stay apart, for the caller to report.
        united.append(
            {
                spellings.setdefault(key, column) if key and counts[key] == 1 else column: column
                for key, column in zip(keys, columns, strict=True)
            }
        )
    return united


def _parts(schema: pa.Schema, pieces: Sequence[Piece]) -> list[Part]:
    total = sum(piece.bytes for piece in pieces)
    # An even count keeps two workers busy to the end.
    groups: list[list[Piece]] = [[] for _ in range(total // (2 * PART_BYTES) * 2 or 1)]
    before = 0
    for piece in pieces:
        groups[before * len(groups) // (total + 1)].append(piece)
        before += piece.bytes
    return [partial(_batches, schema, group) for group in groups if group or not pieces]


def _batches(schema: pa.Schema, pieces: Sequence[Piece]) -> Iterator[pa.RecordBatch]:
    batches = (pa.record_batch(columns, schema=schema) for piece in pieces for columns in piece.read())
    # Arrow releases the interpreter, so the next batch is converted while this one is written.
    with closing(batches), ThreadPoolExecutor(1) as converter:
        coming = converter.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = converter.submit(next, batches, None)
            yield batch
