"""Reads Parquet, in the types that Iceberg has."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types

from airflow_nova.errors import DataError
from airflow_nova.providers.files.column_types import Notation, from_text, type_name, uuid_text
from airflow_nova.providers.files.data_file import BLOCK_BYTES, DataFile
from airflow_nova.providers.files.numbers import MAX_DIGITS
from airflow_nova.providers.files.scan import Piece, Target, converted

_BATCH_BYTES = 16 << 20
_BATCH_ROWS = 1 << 16
_WIDER = {
    **dict.fromkeys([pa.int8(), pa.int16(), pa.uint8(), pa.uint16()], pa.int32()),
    **dict.fromkeys([pa.null(), pa.large_string(), pa.string_view()], pa.string()),
    **dict.fromkeys([pa.large_binary(), pa.binary_view()], pa.binary()),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}


def _lake_type(kind: pa.DataType) -> pa.DataType:
    """The Iceberg type for the same values. A duration, which has none, is left to be refused."""
    if isinstance(kind, pa.BaseExtensionType):
        return _lake_type(kind.storage_type)
    if types.is_dictionary(kind):
        return _lake_type(kind.value_type)
    if types.is_timestamp(kind):
        return pa.timestamp("us", "UTC" if kind.tz else None)
    if types.is_time(kind):
        return pa.time64("us")
    if types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= MAX_DIGITS else pa.string()
    if types.is_struct(kind):
        return pa.struct([(field.name, _lake_type(field.type)) for field in kind])
    if types.is_map(kind):
        return pa.map_(_lake_type(kind.key_type), _lake_type(kind.item_type))
    if types.is_nested(kind):
        return pa.list_(_lake_type(kind.value_type))
    return _WIDER.get(kind, kind)


def _column_type(kind: pa.DataType) -> pa.DataType:
    if kind == pa.uuid():
        return pa.string()
    # Left open, so that another file of the table may settle it.
    return kind if types.is_null(kind) else _lake_type(kind)


def _has_duration(kind: pa.DataType) -> bool:
    return types.is_duration(kind) or any(_has_duration(kind.field(i).type) for i in range(kind.num_fields))


@contextmanager
def _opened(file: DataFile, int96_unit: str = "us") -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            pa.OSFile(str(file.path)),
            buffer_size=BLOCK_BYTES // 16,
            pre_buffer=False,
            coerce_int96_timestamp_unit=int96_unit,
            page_checksum_verification=True,
        ) as parquet:
            yield parquet
    except (pa.ArrowException, OSError) as error:
        raise file.unreadable(error) from error


class ParquetScan:
    def __init__(self, file: DataFile) -> None:
        self._file = file
        with _opened(file) as parquet:
            self._schema = parquet.schema_arrow
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            self._groups = [(group.num_rows, group.total_byte_size) for group in groups]
        self.found = {field.name: _column_type(field.type) for field in self._schema}
        for name in self.found:
            if len(self._schema.get_all_field_indices(name)) > 1:
                raise DataError(f"{file}: two columns are named {name!r}; rename one")

    def pieces(self, targets: Sequence[Target]) -> list[Piece]:
        for target in targets:
            if target.column is not None:
                self._check(target.column, target)
        pieces, first = [], 1
        for group, (rows, size) in enumerate(self._groups):
            if rows:
                step = max(1, min(_BATCH_ROWS, rows * _BATCH_BYTES // (size + 1)))
                pieces.append(Piece(rows, size, partial(_read, self._file, group, first, step, targets)))
            first += rows
        return pieces

    def _check(self, column: str, target: Target) -> None:
        where, own = f"{self._file}, column {column!r}", self.found[column]
        if _has_duration(own) and not target.declared:
            raise DataError(
                f"{where}: Iceberg has no type for {own}; declare it bigint in `types` to load a count of "
                "its unit, or add it to `exclude`"
            )
        if types.is_nested(own) and own != target.type:
            reason = "`types` asks for" if target.declared else "another file's values need"
            raise DataError(
                f"{where}: holds {own}, but {reason} {type_name(target.type)}; add it to `exclude`, "
                "or load it as it is, in a table of its own"
            )


def _read(
    file: DataFile, group: int, first: int, step: int, targets: Sequence[Target]
) -> Iterator[list[pa.Array]]:
    names = [target.column for target in targets if target.column is not None]
    with _opened(file) as parquet:
        if any(column.physical_type == "INT96" for column in parquet.schema):
            _refuse_int96_nanoseconds(file, group, first, step, names)
        for batch in parquet.iter_batches(step, [group], names):
            numbers = pa.arange(first, first + len(batch))
            first += len(batch)
            yield [
                pa.nulls(len(batch), target.type)
                if target.column is None
                else converted(
                    file, target, batch[target.column], numbers, partial(_cast, target=target.type)
                )
                for target in targets
            ]


def _refuse_int96_nanoseconds(file: DataFile, group: int, first: int, step: int, names: list[str]) -> None:
    """Arrow reads these old timestamps either cut to microseconds or wrapped around outside 1677-2262."""
    with _opened(file) as coarse, _opened(file, "ns") as fine:
        names = [name for name in names if coarse.schema_arrow.field(name) != fine.schema_arrow.field(name)]
        batches = (parquet.iter_batches(step, [group], names) for parquet in (coarse, fine))
        for cut, wrapped in zip(*batches, strict=True):
            for name in names:
                whole = cut[name].cast(wrapped[name].type, safe=False)
                if not whole.equals(wrapped[name]):
                    at = next(at for at in range(len(cut)) if not whole[at].equals(wrapped[name][at]))
                    raise DataError(
                        f"{file.at(first + at)}, column {name!r}: the value has nanoseconds, and Iceberg "
                        "holds microseconds; round them where the file is written, or add it to `exclude`"
                    )
            first += len(cut)


def _cast(values: pa.Array, target: pa.DataType) -> pa.Array:
    if values.type == pa.uuid():
        values = uuid_text(values)
    if types.is_null(values.type):
        return pa.nulls(len(values), target)
    if _lake_type(values.type) == target or (types.is_floating(values.type) and target == pa.float64()):
        return values.cast(target)
    # By way of text, a change of type is checked by the same rules as in any other file.
    if types.is_timestamp(values.type) and values.type.tz:
        values = values.cast(pa.timestamp(values.type.unit, "UTC"))
    return from_text(values.cast(pa.string()), target, Notation())
