"""Kafka's messages, a column at a time."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

PARTITION, OFFSET, TIME = "kafka_partition", "kafka_offset", "kafka_timestamp"
KEY, VALUE = "message_key", "message_value"
MESSAGES = pa.schema(
    [
        (PARTITION, pa.int32()),
        (OFFSET, pa.int64()),
        (TIME, pa.timestamp("us", "UTC")),
        (KEY, pa.large_binary()),
        (VALUE, pa.large_binary()),
    ]
)
"""A tombstone's value is NULL."""

Offsets = Mapping[int, int]
"""By partition."""
Mark = tuple[int, int]
"""A message's offset, and a checksum that tells it from another at that offset."""


def last_marks(messages: pa.RecordBatch) -> dict[int, Mark]:
    """Of each partition's last message."""
    partitions, from_end = np.unique(messages[PARTITION].to_numpy()[::-1], return_index=True)
    last = messages.take(len(messages) - 1 - from_end)
    times, values = last[TIME].cast(pa.int64()).to_pylist(), last[VALUE].to_pylist()
    checksums = (
        zlib.crc32(f"{time}".encode() + (value or b"")) for time, value in zip(times, values, strict=True)
    )
    marks = zip(last[OFFSET].to_pylist(), checksums, strict=True)
    return dict(zip(partitions.tolist(), marks, strict=True))


def rising_times(messages: pa.RecordBatch, latest: dict[int, int]) -> pa.Array:
    """Times that never fall within a partition, so that they order messages as their offsets do.

    `latest` carries each partition's time from one call to the next.
    """
    partitions = messages[PARTITION].to_numpy()
    times = pc.fill_null(messages[TIME].cast(pa.int64()), 0).to_numpy().copy()
    for partition in np.unique(partitions).tolist():
        own = partitions == partition
        rising = np.maximum.accumulate(times[own]).clip(min=latest.get(partition, 0))
        times[own], latest[partition] = rising, int(rising[-1])
    return pa.array(times)
