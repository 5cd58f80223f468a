"""Which appends and row changes have landed in a table.

The list is a table property, so it outlives snapshot expiry. Each entry has its snapshot's time, so an
append that a rollback undid is told from one whose snapshot merely expired.
"""

from __future__ import annotations

from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot

from airflow_nova.providers.iceberg.snapshots import ancestors
from airflow_nova.providers.sink_receipt import digest

PROPERTY = "nova.write-ids"
REMEMBERED = 5000


def has_landed(table: Table | None, write_id: str | None) -> bool:
    return table is not None and write_id is not None and digest(write_id) in _landed(table.metadata)


def property_after(metadata: TableMetadata, snapshot: Snapshot, write_id: str | None) -> dict[str, str]:
    """The property to set in the commit that adds `snapshot`."""
    landed = _landed(metadata)
    if write_id is not None:
        landed[digest(write_id)] = snapshot.timestamp_ms
    elif PROPERTY not in metadata.properties:
        return {}
    return {PROPERTY: " ".join(f"{key}:{time}" for key, time in list(landed.items())[-REMEMBERED:])}


def _landed(metadata: TableMetadata) -> dict[str, int]:
    history = {snapshot.timestamp_ms for snapshot in ancestors(metadata, metadata.current_snapshot())}
    if not history:
        return {}
    oldest = min(history)
    entries = (entry.split(":") for entry in metadata.properties.get(PROPERTY, "").split())
    return {key: int(time) for key, time in entries if int(time) in history or int(time) < oldest}
