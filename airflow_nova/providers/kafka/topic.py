"""Reads ranges of a topic's partitions. It joins no consumer group and stores no offset in Kafka."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.egress import checked_address
from airflow_nova.providers.kafka.client import client_settings
from airflow_nova.providers.kafka.messages import MESSAGES, OFFSET, PARTITION, Mark, Offsets, last_marks
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import TableOptions

ANSWER_SECONDS = 20.0
CHUNK_MESSAGES = 50_000
_CHUNK_BYTES = 8 << 20
_SILENCE_SECONDS = 60
_LAST_MILLISECOND = 253_402_300_799_999
_CONSUMER = {
    "isolation.level": "read_committed",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "error",
    "check.crcs": True,
    "fetch.wait.max.ms": 20,
    "fetch.queue.backoff.ms": 10,
    "fetch.max.bytes": 16 << 20,
    "queued.max.messages.kbytes": 32 << 10,
}


class Topic:
    def __init__(self, connection: Connection, name: str) -> None:
        self.name = name
        self._subject = f"topic {name} of {connection.name}"
        self._complaints: list[str] = []
        shared: dict[str, Any] = {
            **client_settings(connection),
            "allow.auto.create.topics": False,
            "log_level": 0,
            "error_cb": self._note,
        }
        with self._translated():
            admin = AdminClient(shared)
            try:
                cluster = admin.list_topics(name, timeout=ANSWER_SECONDS)
            finally:
                admin.poll(0)
            # The first broker names the others, which the egress guard has not seen yet.
            for broker in cluster.brokers.values():
                checked_address(connection, str(broker.host))
            found = cluster.topics[name]
            if found.error:
                raise KafkaException(found.error)
            self.cluster: str = cluster.cluster_id or ""
            self._partitions = sorted(found.partitions)
            # The client insists on a group, though it never joins one.
            self._consumer = Consumer(
                {**shared, **_CONSUMER, "group.id": connection.config.get("groupId", "nova")}
            )

    def close(self) -> None:
        self._consumer.close()

    def discover(self) -> list[str]:
        return [self.name]

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        raise ConfigError(f"{self._subject} is read as a stream, and not as a whole table")

    def extent(self) -> tuple[dict[int, int], dict[int, int]]:
        """Each partition's oldest offset, and its end, which is before any transaction that is still open."""

        def offsets(at: int) -> dict[int, int]:
            asked = [TopicPartition(self.name, partition, at) for partition in self._partitions]
            answers = self._consumer.offsets_for_times(asked, timeout=ANSWER_SECONDS)
            if error := next((answer.error for answer in answers if answer.error), None):
                raise KafkaException(error)
            return {answer.partition: answer.offset for answer in answers}

        with self._translated():
            return offsets(OFFSET_BEGINNING), offsets(OFFSET_END)

    def replaced(self, marks: Mapping[int, Mark]) -> list[int]:
        """The partitions that now have another message where a mark was taken."""
        starts = {partition: offset for partition, (offset, _) in marks.items()}
        chunks = self.messages(starts, {partition: offset + 1 for partition, offset in starts.items()})
        return [p for chunk in chunks for p, mark in last_marks(chunk).items() if mark != marks[p]]

    def messages(self, starts: Offsets, ends: Offsets) -> Iterator[pa.RecordBatch]:
        """Every committed message from `starts` and before `ends`, in order within a partition."""
        held: list[pa.RecordBatch] = []
        for batch in self._polled(starts, ends):
            held.append(batch)
            if sum(map(len, held)) >= CHUNK_MESSAGES or sum(each.nbytes for each in held) >= _CHUNK_BYTES:
                yield pa.concat_batches(held)
                held = []
        if held:
            yield pa.concat_batches(held)

    def _polled(self, starts: Offsets, ends: Offsets) -> Iterator[pa.RecordBatch]:
        unread = {partition for partition, end in ends.items() if starts[partition] < end}
        limits = pa.array([ends[p] if p in unread else 0 for p in range(max(unread, default=0) + 1)])
        with self._translated():
            self._consumer.assign([TopicPartition(self.name, p, starts[p]) for p in unread])
            heard_at = time.monotonic()
            while unread:
                polled = self._consumer.consume(min(CHUNK_MESSAGES, 10_000), 0.02)
                reached = {}
                if any(map(Message.error, polled)):
                    reached = _ends_reached(polled)
                    polled = [message for message in polled if not message.error()]
                if polled:
                    batch = _columns(polled)
                    reached = {p: offset + 1 for p, (offset, _) in last_marks(batch).items()} | {
                        p: offset for p, offset in reached.items() if offset >= ends[p]
                    }
                    batch = batch.filter(pc.less(batch[OFFSET], limits.take(batch[PARTITION])))
                    if len(batch):
                        yield batch
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > _SILENCE_SECONDS:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                if done := {p for p in unread & reached.keys() if reached[p] >= ends[p]}:
                    self._consumer.incremental_unassign([TopicPartition(self.name, p) for p in done])
                    unread -= done

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._complaints = [error.name()]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Only an error's name is shown: its text may quote the user or what a server sent."""
        try:
            yield
        except KafkaException as error:
            names = [error.args[0].name(), *self._complaints]
            for name in names:
                if advice := _ADVICE.get(name):
                    raise ConfigError(f"{self._subject}: {advice}") from None
            raise UnavailableError(
                f"{self._subject}: Kafka did not deliver ({names[-1].strip('_')}); "
                "check the connection's bootstrapServers and securityProtocol, and run again"
            ) from None


_ADVICE = {
    "UNKNOWN_TOPIC_OR_PART": "there is no such topic; create it, or correct `topic`",
    "TOPIC_AUTHORIZATION_FAILED": "the connection's user may not read it; grant Read and Describe on it",
    "GROUP_AUTHORIZATION_FAILED": "the connection's user may not use its group; set another groupId",
    "_AUTHENTICATION": "signing in failed; check the connection's user, password and saslMechanism",
    "_SSL": "TLS failed; check the connection's securityProtocol and caPem",
    "_INVALID_ARG": "the client refuses the connection's settings; check its certificates and key",
    "_AUTO_OFFSET_RESET": "its oldest messages expired while they were being read; run again",
}


def _ends_reached(polled: Sequence[Any]) -> dict[int, int]:
    """A partition's last offsets may hold no message, but a transaction's marker."""
    events = list(filter(Message.error, polled))
    for event in events:
        if event.error().code() != KafkaError._PARTITION_EOF:
            raise KafkaException(event.error())
    return {event.partition(): event.offset() for event in events}


def _columns(polled: Sequence[Message]) -> pa.RecordBatch:
    times = pa.array(list(map(itemgetter(1), map(Message.timestamp, polled))), pa.int64())
    # A producer may send no time, or any number.
    times = pc.if_else(pc.and_(pc.greater_equal(times, 0), pc.less(times, _LAST_MILLISECOND)), times, None)
    return pa.record_batch(
        [
            pa.array(list(map(Message.partition, polled)), pa.int32()),
            pa.array(list(map(Message.offset, polled)), pa.int64()),
            pc.multiply(times, 1000).cast(pa.timestamp("us", "UTC")),
            pa.array(list(map(Message.key, polled)), pa.large_binary()),
            pa.array(list(map(Message.value, polled)), pa.large_binary()),
        ],
        schema=MESSAGES,
    )
