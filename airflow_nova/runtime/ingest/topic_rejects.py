"""The table beside a stream's, for the messages that cannot be rows.

It commits first. A load that is killed between the two commits reads the same messages again, and passes
over those that are here already.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.kafka.decoder import REJECTED
from airflow_nova.providers.kafka.messages import MESSAGES, OFFSET, PARTITION, TIME
from airflow_nova.providers.objects.origins import Origin
from airflow_nova.providers.sink import Shape
from airflow_nova.resources.ingest import rejected_table
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.ingest.checkpoint import Checkpoint, Progress
from airflow_nova.runtime.ingest.destination import Destination, staged
from airflow_nova.runtime.ingest.topic_position import TopicPosition
from airflow_nova.runtime.lakehouse.derivations import Derivations


class Rejects:
    """As the table was when opened. Open it again after a commit."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._short_name = rejected_table(destination.chosen.name)
        self.name = destination.route.sink.name_of(self._short_name)
        self._table = destination.route.sink.open(self._short_name)
        self._checkpoint = Checkpoint.parse(self._table.checkpoint, self.name)
        self.exists = self._table.schema is not None
        if self._table.schema is not None and not {*REJECTED.names} <= {*self._table.schema.names}:
            raise ConfigError(
                f"{self.name} is where {destination.name} keeps its bad messages, but is another table; "
                "rename one of them"
            )
        self.saved = next(iter(self._checkpoint.loads), None)
        self.position = TopicPosition.of(self.saved)

    def lacks(self, messages: pa.RecordBatch, start: TopicPosition) -> pa.RecordBatch:
        """The messages that are not here. Offsets alone do not tell, as a topic may have been made anew."""
        own = self.position
        if own.generation != start.generation or all(
            offset <= start.offsets.get(p, 0) for p, offset in own.offsets.items()
        ):
            return messages
        places = pa.Table.from_batches([messages.select([PARTITION, OFFSET])])
        held = {message for batch in self._table.rows(MESSAGES, keys=places) for message in _tuples(batch)}
        return messages.filter([each not in held for each in _tuples(messages)]) if held else messages

    def commit(self, batches: Iterable[pa.RecordBatch], position: TopicPosition) -> None:
        destination, own = self._destination, self.position
        is_stale = own.generation != position.generation
        if not (is_stale or position.is_alone):
            ahead = {p: offset for p, offset in own.offsets.items() if offset > position.offsets.get(p, 0)}
            position = position.but(offsets=position.offsets | ahead)
        progress = Progress(
            origin=destination.origin, reading="topic", write="append", position=position.stored()
        )
        with (
            self._governed_as_the_table(),
            self._table.write(Shape(REJECTED), "replace" if is_stale else "append") as write,
        ):
            write.commit(staged(write, batches)[0], self._checkpoint.after(progress))

    @contextmanager
    def _governed_as_the_table(self) -> Iterator[None]:
        """No filter or mask applies to a message's bytes, so any policy on the table closes this one."""
        route = self._destination.route
        sink, settings = route.spec.sink, route.context.settings
        own, of = (
            TableName(sink.catalog, sink.schema_name, each)
            for each in (self._short_name, self._destination.chosen.name)
        )
        with Derivations(Lake(settings), settings).writing(own, [Origin(str(of), is_untraced=True)], False):
            yield


def _tuples(messages: pa.RecordBatch) -> Iterator[tuple[object, ...]]:
    columns = (messages[n].cast(pa.int64()) if n == TIME else messages[n] for n in MESSAGES.names)
    return zip(*(column.to_pylist() for column in columns), strict=True)
