"""Which snapshots a table may forget."""

from __future__ import annotations

import time
from itertools import pairwise

from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot

_KEEP_MS = 7 * 24 * 3600 * 1000


def expirable_snapshots(metadata: TableMetadata, keep_newest: int = 1) -> list[Snapshot]:
    """Those that no tag or branch names, and that were not current at any moment of the last seven days."""
    cutoff = time.time_ns() // 10**6 - _KEEP_MS
    log = metadata.snapshot_log
    kept = {
        *(ref.snapshot_id for ref in metadata.refs.values()),
        *(entry.snapshot_id for entry, following in pairwise(log) if following.timestamp_ms > cutoff),
    }
    older = sorted(metadata.snapshots, key=lambda snapshot: -snapshot.timestamp_ms)[keep_newest:]
    return [each for each in older if each.snapshot_id not in kept and each.timestamp_ms <= cutoff]
