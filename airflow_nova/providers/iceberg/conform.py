"""Give Arrow batches a table's exact schema, or fail naming the column."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError


def conform(batch: pa.RecordBatch, schema: pa.Schema, table: str) -> pa.RecordBatch:
    """Columns are matched by name, in any case. Those that the batch lacks are NULL."""
    given = {name.lower(): column for name, column in zip(batch.schema.names, batch.columns, strict=True)}
    columns = []
    for field in schema:
        try:
            column = _convert(given.pop(field.name.lower(), None), field.type, batch.num_rows)
            _check_required(column, field)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
            raise DataError(f"{table}, column {field.name}: a value does not fit: {error}") from error
        columns.append(column)
    if given:
        raise DataError(f"{table}, column {next(iter(given))}: found in the rows, but not in their schema")
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _check_required(values: pa.Array, field: pa.Field, allowed_nulls: int = 0) -> None:
    if not field.nullable and values.null_count > allowed_nulls:
        raise pa.ArrowInvalid(f"found NULL, but {field.name} is NOT NULL")


def _convert(values: pa.Array | None, target: pa.DataType, length: int) -> pa.Array:
    if values is None or pa.types.is_null(values.type):
        return pa.nulls(length, target)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_struct(target):
        return _convert_struct(values, target)
    if pa.types.is_map(target):
        return _convert_map(values, target)
    if pa.types.is_large_list(target):
        return _convert_list(values, target)
    if values.type == target:
        return values
    if isinstance(values, pa.ExtensionArray) and not isinstance(values.type, pa.Bool8Type):
        values = values.storage
    if pa.types.is_integer(values.type) and pa.types.is_decimal(target):
        # Arrow judges an integer by its type's width, but a decimal by its value.
        values = values.cast(pa.decimal128(20, 0))
    try:
        return values.cast(target)
    except pa.ArrowInvalid as error:
        raise pa.ArrowInvalid(
            f"the table holds {target} and the rows have {values.type} ({error}); "
            "cast the column to the table's type, or replace the whole table"
        ) from None


def _convert_struct(values: pa.StructArray, target: pa.StructType) -> pa.Array:
    given = {field.name.lower(): child for field, child in zip(values.type, values.flatten(), strict=True)}
    children = []
    for field in target:
        child = given.get(field.name.lower())
        converted = _convert(child, field.type, len(values))
        _check_required(converted, field, allowed_nulls=values.null_count)
        if not field.nullable and converted.null_count and not pa.types.is_nested(field.type):
            # Parquet's writer refuses NULL in a required field, even under a NULL parent.
            converted = _with_placeholders(converted)
        children.append(converted)
    return pa.StructArray.from_arrays(children, fields=list(target), mask=values.is_null())


def _with_placeholders(values: pa.Array) -> pa.Array:
    buffers = [None, *values.buffers()[1:]]
    return pa.Array.from_buffers(values.type, len(values), buffers, offset=values.offset)


def _convert_list(values: pa.Array, target: pa.LargeListType) -> pa.Array:
    flat = values.flatten()
    elements = _convert(flat, target.value_type, len(flat))
    _check_required(elements, target.value_field)
    return pa.LargeListArray.from_arrays(_offsets(values), elements, type=target, mask=values.is_null())


def _convert_map(values: pa.MapArray, target: pa.MapType) -> pa.Array:
    entries = values.view(pa.list_(values.type.field(0)))
    keys, items = entries.flatten().flatten()
    keys = _convert(keys, target.key_type, len(keys))
    items = _convert(items, target.item_type, len(items))
    _check_required(items, target.item_field)
    offsets = _offsets(entries).cast(pa.int32())
    return pa.MapArray.from_arrays(offsets, keys, items, type=target, mask=values.is_null())


def _offsets(lists: pa.Array) -> pa.Array:
    """Where each list starts in `lists.flatten()`, and where the last one ends."""
    lengths = pc.list_value_length(lists).cast(pa.int64()).fill_null(0)
    return pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
