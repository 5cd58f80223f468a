"""Row events that are not yet passed on, so that a rollback can still take them back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from airflow_nova.providers.mysql.binlog.rows import RowEvent

BATCH_BYTES = 4 * 2**20
_EVENT_OVERHEAD = 100


class Prepared(NamedTuple):
    """An XA transaction that waits for its verdict."""

    tables: frozenset[str]
    events: list[RowEvent] | None
    """None if they could not all be kept."""


class Pending:
    def __init__(self) -> None:
        self._events: list[RowEvent] = []
        self._released = 0
        self._bytes = 0
        self._prepared: dict[str, Prepared] = {}

    @property
    def is_full(self) -> bool:
        return self._bytes >= BATCH_BYTES

    @property
    def mark(self) -> int:
        """Counts the events so far."""
        return self._released + len(self._events)

    def add(self, event: RowEvent) -> None:
        self._events.append(event)
        self._bytes += len(event.images) + _EVENT_OVERHEAD

    def take_back(self, mark: int) -> list[RowEvent] | None:
        """The events since `mark`; None if some of them are released already."""
        kept = max(mark - self._released, 0)
        taken = self._events[kept:]
        del self._events[kept:]
        self._bytes -= _size(taken)
        return taken if mark >= self._released else None

    def release(self, up_to: int = 0) -> list[RowEvent]:
        """The events before that mark, or all if there are none before it."""
        count = up_to - self._released if up_to > self._released else len(self._events)
        released, self._events = self._events[:count], self._events[count:]
        self._released += count
        self._bytes = _size(self._events)
        return released

    def prepare(self, xid: str, prepared: Prepared) -> None:
        waiting = (event for each in self._prepared.values() for event in each.events or ())
        has_room = _size(waiting) < BATCH_BYTES
        self._prepared[xid] = prepared if has_room else prepared._replace(events=None)

    def resolve(self, xid: str) -> Prepared | None:
        """None if it was prepared before this read began."""
        return self._prepared.pop(xid, None)


def _size(events: Iterable[RowEvent]) -> int:
    return sum(len(event.images) + _EVENT_OVERHEAD for event in events)
