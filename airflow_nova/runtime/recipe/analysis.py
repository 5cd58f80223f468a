"""Counts that describe a source's columns."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.governance.rules.conversion import stripped
from airflow_nova.providers.files.chunk import matches
from airflow_nova.resources.recipe import Analysis, ColumnAnalysis
from airflow_nova.runtime.recipe.sources import SourceRows
from airflow_nova.runtime.recipe.sql_types import sql_type

_MOST_BYTES = 2**28
_MOST = 0.7
_LOOKS = {
    "email": r"[^@\s]+@[^@\s]+\.[^@\s]+",
    "url": r"(?i:https?://|www\.)\S+",
    "date": r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4})(?:[T ]\d.*)?",
    "phone": r"[+(0](?:[ ()./-]*\d){7,15}",
    "number": r"[-+]?\d[\d.,]*",
    "boolean": r"(?i:true|false|yes|no|y|n)",
}


def first_rows(source: SourceRows, limit: int) -> tuple[pa.RecordBatch, bool]:
    """Up to that many, or fewer if they are very wide; and whether they are all."""
    held = [pa.RecordBatch.from_pylist([], source.schema)]
    rows = size = 0
    for batch in source.batches():
        if size > _MOST_BYTES or rows + len(batch) > limit:
            return pa.concat_batches([*held, batch[: limit - rows]]), False
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
    return pa.concat_batches(held), True


def analyse(rows: pa.RecordBatch, is_complete: bool) -> Analysis:
    columns = {field.name: _column(values) for field, values in zip(rows.schema, rows.columns, strict=True)}
    return Analysis(rows=len(rows), is_complete=is_complete, columns=columns)


def _column(raw: pa.Array) -> ColumnAnalysis:
    values = stripped(raw.storage if isinstance(raw, pa.ExtensionArray) else raw)
    found = ColumnAnalysis(type=sql_type(raw.type), nulls=values.null_count)
    if pa.types.is_nested(values.type):
        return found
    look = None
    if pa.types.is_string(values.type) and len(some := values.drop_null()[:1000]):
        look = next(
            (n for n, shape in _LOOKS.items() if matches(some, shape).true_count >= _MOST * len(some)), None
        )
    return found.model_copy(update={"distinct": pc.count_distinct(values).as_py(), "looks_like": look})
