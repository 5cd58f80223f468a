"""A position in the log, with what it takes to tell later that nothing was missed since."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np

from airflow_nova.providers.change_log import Position


@dataclass(frozen=True)
class Place:
    slot: str
    lsn: int
    """Transactions whose commit starts before it are behind this place."""
    newest_oid: int
    """Of the tables and their entries in the publication. One with a higher oid was made later."""
    partitions: Mapping[str, str] = field(default_factory=dict)
    """For each partitioned table's oid, a digest of its partitions."""
    snapshot: str = ""
    """`xmin:xmax:open,...`. The transactions that it sees are behind this place too."""
    snapshot_end: int = 0
    """Those all committed before this."""

    @classmethod
    def parse(cls, position: Position) -> Place | None:
        """None for the position of another kind of source."""
        try:
            return cls(**json.loads(position))
        except (ValueError, TypeError):
            return None

    @property
    def position(self) -> Position:
        return json.dumps({key: value for key, value in asdict(self).items() if value}, separators=(",", ":"))

    @property
    def furthest(self) -> int:
        return max(self.lsn, self.snapshot_end)

    def is_before(self, commit_lsns: np.ndarray, xids: np.ndarray) -> np.ndarray:
        is_later = commit_lsns >= self.lsn
        if not self.snapshot:
            return is_later
        _, xmax, running = self.snapshot.split(":")
        # The log has only the low 32 bits of an id, and they wrap around.
        had_begun = (xids.astype(np.uint32) - np.uint32(int(xmax) % 2**32)).view(np.int32) < 0
        was_open = np.isin(xids, [int(xid) % 2**32 for xid in running.split(",") if xid])
        return is_later & ((commit_lsns >= self.snapshot_end) | ~had_begun | was_open)


def lsn_text(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn % 2**32:X}"
