"""A load's checkpoint in a table.

Its text is a table property, which outlives snapshot expiry but not a rollback's effect on the rows. So
every snapshot also names the checkpoint that its rows belong to, and the two are compared.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata

from airflow_nova.providers.iceberg.snapshots import ancestors

PROPERTY = "nova.checkpoint"
STAMP = "nova.checkpoint-at"
"""Nanoseconds since 1970. Both a table property and a key of snapshots' summaries."""


class Saved(NamedTuple):
    text: str = ""
    is_rolled_back: bool = False


class Swap(NamedTuple):
    expected: Saved
    text: str


def read(table: Table | None) -> Saved:
    if table is None or PROPERTY not in table.properties:
        return Saved()
    return Saved(table.properties[PROPERTY], _stamp_of_rows(table.metadata) != table.properties.get(STAMP))


def entries(metadata: TableMetadata, swap: Swap | None) -> tuple[dict[str, str], dict[str, str]]:
    """For the next snapshot's summary, and the properties to set with it."""
    if swap is None:
        return ({STAMP: _stamp_of_rows(metadata)} if STAMP in metadata.properties else {}), {}
    stamp = {STAMP: str(time.time_ns())}
    return stamp, {**stamp, PROPERTY: swap.text}


def _stamp_of_rows(metadata: TableMetadata) -> str:
    stamp, oldest_ms = metadata.properties.get(STAMP, "0"), 0
    for snapshot in ancestors(metadata, metadata.current_snapshot()):
        if snapshot.summary and (found := snapshot.summary.get(STAMP)):
            return found
        oldest_ms = snapshot.timestamp_ms
    # Only other tools' snapshots are left. If all came after the checkpoint, its own has merely expired.
    return stamp if oldest_ms >= int(stamp) // 10**6 else "none"
