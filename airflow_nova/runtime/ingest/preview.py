"""What a load would write, found without writing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from airflow_nova.errors import NovaError
from airflow_nova.providers.resumable import glance
from airflow_nova.providers.source import Source
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.deploy import TablePreview
from airflow_nova.resources.ingest import Ingest, SinkOptions
from airflow_nova.resources.names import TableName, snake_case
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.runtime.ingest.tables import ChosenTable, choose_tables, lake_schema
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.kafka.topic import Topic

_PEEKED_ROWS = 1000


def preview_load(
    spec: Ingest,
    connection: Connection | None,
    bundle_files: Mapping[str, Path],
    settings: Settings | None = None,
) -> Iterator[TablePreview]:
    with open_load_source(spec.source, connection, bundle_files, settings) as source:
        for table in choose_tables(spec, source):
            if spec.source.topic is None:
                yield _preview(source, table, spec.sink)
            else:
                yield _topic_preview(cast("Topic", source), table, spec.sink)


def _topic_preview(topic: Topic, table: ChosenTable, sink: SinkOptions) -> TablePreview:
    """The columns that its oldest messages give."""
    from airflow_nova.providers.files.column_types import type_name
    from airflow_nova.providers.kafka.decoder import Decoder

    key = list(map(snake_case, table.options.key or ()))
    decoder = Decoder(None, table.options, key)
    chunks = islice(topic.messages(*topic.extent()), 1)
    bad = sum(len(decoded.rejected) for chunk in chunks for decoded in decoder.decode(chunk))
    return TablePreview(
        source=table.source_name,
        table=sink.name_of(table.name),
        key=key,
        columns={name: type_name(kind) for name, kind in decoder.types.items()},
        notes=[f"{bad:,} of its oldest messages would be kept aside"] if bad else [],
    )


def _preview(source: Source, table: ChosenTable, sink: SinkOptions) -> TablePreview:
    # The server imports this module, and must not load pyiceberg.
    from airflow_nova.providers.iceberg.schemas import schema_after_write
    from airflow_nova.providers.iceberg.type_names import trino_columns

    name = TableName(sink.catalog, sink.schema_name, table.name)
    named = TablePreview(source=table.source_name, table=sink.name_of(table.name))
    try:
        # A filter changes no type, and may hold placeholders that only a run can fill.
        options = table.options.model_copy(update={"where": None})
        with glance(source, table.source_name, options, _PEEKED_ROWS) as read:
            schema = schema_after_write(name, lake_schema(table, read), None, replace=True)
    except NovaError as error:
        return named.model_copy(update={"error": str(error)})
    return named.model_copy(
        update={
            "key": list(map(snake_case, table.options.key or read.key)),
            "columns": dict(trino_columns(schema)),
        }
    )
