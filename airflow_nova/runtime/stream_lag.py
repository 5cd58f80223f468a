"""How far a stream's table is behind its topic. The generator runs in a server's worker."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.stream import PartitionLag
from airflow_nova.runtime.ingest.sources import open_load_source
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.kafka.topic import Topic


def partition_lags(load: Ingest, connection: Connection, settings: Settings) -> Iterator[PartitionLag]:
    with open_load_source(load.source, connection, {}, settings) as topic:
        # The table first, so that a batch which commits meanwhile cannot take it past these ends.
        offsets = _offsets(load, settings)
        oldest, ends = cast("Topic", topic).extent()
    for partition, end in sorted(ends.items()):
        offset = offsets.get(partition, oldest[partition])
        yield PartitionLag(partition=partition, offset=offset, end=end, lag=max(end - offset, 0))


def _offsets(load: Ingest, settings: Settings) -> dict[int, int]:
    # The server imports this module, and must not load pyiceberg.
    from airflow_nova.providers.iceberg import Lake
    from airflow_nova.providers.lake_sink.sink import LakeSink
    from airflow_nova.runtime.ingest.checkpoint import Checkpoint
    from airflow_nova.runtime.ingest.topic_position import TopicPosition

    sink, name = (
        LakeSink(Lake(settings), load.sink.catalog, load.sink.schema_name),
        next(iter(load.destinations)),
    )
    loads = Checkpoint.parse(sink.open(name).checkpoint, sink.name_of(name)).loads
    return TopicPosition.of(
        next((each for each in loads if each.origin.table == load.source.topic), None)
    ).offsets
