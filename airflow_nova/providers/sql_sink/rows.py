"""Reads a table back, through the source of the same database."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from airflow_nova.providers.sink import Shape
from airflow_nova.providers.sink_values.casts import Blame, conformed
from airflow_nova.providers.sink_values.json_text import from_json
from airflow_nova.providers.sink_values.kinds import is_text
from airflow_nova.providers.sink_values.text import TEXT, content_of, joined
from airflow_nova.providers.source import Range
from airflow_nova.providers.sql_sink.dialect import Limits
from airflow_nova.providers.sql_sink.moves import matching
from airflow_nova.providers.sql_sink.plan import plan_write
from airflow_nova.providers.sql_sink.stage import staging
from airflow_nova.providers.sql_sink.write import Opened
from airflow_nova.resources.ingest import TableOptions


def read_rows(
    opened: Opened, schema: pa.Schema, within: Range | None, keys: pa.Table | None
) -> Iterator[pa.RecordBatch]:
    columns = opened.held.columns
    if within and within.column not in columns:
        if not within.or_null:
            return
        within = None
    if not columns or (keys is not None and not (keys.num_rows and columns.keys() >= set(keys.schema.names))):
        return
    wanted = [name for name in columns if name in schema.names] or list(columns)[:1]
    blame = Blame(opened.label, opened.held.key if set(opened.held.key) <= set(wanted) else ())
    with ExitStack() as stack:
        where = None if keys is None else stack.enter_context(_among(opened, keys))
        options = TableOptions(exclude=[name for name in columns if name not in wanted], where=where)
        source = stack.enter_context(opened.dialect.source())
        for part in stack.enter_context(source.read(opened.table, options, within)).parts:
            for batch in part():
                found = dict(zip(map(str.lower, batch.schema.names), batch.columns, strict=True))
                restored = {name: _restored(found[name.lower()], columns[name].type) for name in wanted}
                yield conformed(pa.record_batch(restored), schema, blame)


@contextmanager
def _among(opened: Opened, keys: pa.Table) -> Iterator[str]:
    """A condition on the table's rows. The keys are staged, so that the server joins them."""
    dialect, plain = opened.dialect, pa.schema(field.remove_metadata() for field in keys.schema)
    held = plan_write(dialect, opened.label, opened.held, Shape(plain, opened.held.key), "merge").columns
    # A key that the table could not hold is no error: it matches nothing.
    columns = [
        replace(
            column,
            sql=roomy.sql if is_text(column.type) and dialect.limits(column) != Limits() else column.sql,
            is_required=False,
        )
        for column, roomy in zip(held, dialect.columns(plain, ()), strict=True)
    ]
    with staging(dialect, columns, Blame(opened.label, plain.names)) as staged:
        stage = staged.stage.name
        staged.stage.write(keys.to_batches())
        with dialect.session(opened.label) as session:
            session.prepare_join(stage, columns)
            session.commit()
        match = matching(session, opened.table, stage, columns)
        yield f"EXISTS (SELECT 1 FROM {session.table(stage)} WHERE {match})"


def _restored(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """Undoes what was done to fit a type that the database lacks."""
    if types.is_nested(kind) and is_text(values.type):
        members = content_of(joined(values.cast(TEXT).fill_null("null"), ","))
        return from_json(b"[%b]" % members[:-1], kind)
    if types.is_time(kind) and types.is_decimal(values.type):  # Seconds.
        return pc.multiply(values, pa.scalar(10**6, pa.int32())).cast(pa.int64()).cast(kind)
    return values
