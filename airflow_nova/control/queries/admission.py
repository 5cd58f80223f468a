"""Each warehouse's running statements, and the queue behind them."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from airflow_nova.control.queries.warehouses import Warehouse
from airflow_nova.control.workers import Job, StoppedError
from airflow_nova.errors import RateLimitError

# What a worker holds before it reads any data.
IDLE_WORKER_BYTES = 256 * 2**20
_LOOK_AGAIN_SECONDS = 0.5


@dataclass(eq=False)
class Ticket:
    warehouse: Warehouse
    ahead_elsewhere: Collection[str] = ()
    """The earlier statements that other servers have yet to end."""
    is_running: bool = False
    job: Job[Any] | None = None
    stopped: StoppedError | None = None

    @property
    def memory(self) -> int:
        return max(0, self.job.memory - IDLE_WORKER_BYTES) if self.job else 0


class Admission:
    """First come, first served. As in Trino, nothing starts in a warehouse that holds its share of memory.

    The places are counted over all servers, and the memory on each.
    """

    def __init__(self) -> None:
        self._lines: defaultdict[str, list[Ticket]] = defaultdict(list)
        self._changed = threading.Condition()

    def enter(self, warehouse: Warehouse, elsewhere: Collection[str] = ()) -> Ticket:
        with self._changed:
            line = self._lines[warehouse.name]
            if len(line) + len(elsewhere) >= warehouse.running + warehouse.queued:
                raise RateLimitError(
                    f"the warehouse {warehouse.name} is full: it runs {warehouse.running} statements "
                    f"and queues {warehouse.queued}; try again later"
                )
            line.append(ticket := Ticket(warehouse, elsewhere))
            return ticket

    def wait_for_turn(
        self, ticket: Ticket, unfinished: Callable[[Collection[str]], Collection[str]] = list
    ) -> None:
        """`unfinished` says which of other servers' statements have still not ended."""
        limit = ticket.warehouse.time_limit_seconds
        deadline = time.monotonic() + limit
        while True:
            with self._changed:
                if ticket.stopped:
                    raise ticket.stopped
                if self._is_turn_of(ticket):
                    ticket.is_running = True
                    self._changed.notify_all()
                    return
                if time.monotonic() > deadline:
                    message = f"this waited in the queue for longer than the limit of {limit} seconds"
                    raise StoppedError("EXCEEDED_TIME_LIMIT", message)
                self._changed.wait(_LOOK_AGAIN_SECONDS)
            if ticket.ahead_elsewhere:
                ticket.ahead_elsewhere = unfinished(ticket.ahead_elsewhere)

    def attach(self, ticket: Ticket, job: Job[Any]) -> None:
        with self._changed:
            ticket.job = job
            if ticket.stopped:
                job.stop(ticket.stopped)

    def stop(self, ticket: Ticket, reason: StoppedError) -> None:
        with self._changed:
            ticket.stopped = reason
            if ticket.job:
                ticket.job.stop(reason)
            self._changed.notify_all()

    def leave(self, ticket: Ticket) -> None:
        with self._changed:
            self._lines[ticket.warehouse.name].remove(ticket)
            self._changed.notify_all()

    def _is_turn_of(self, ticket: Ticket) -> bool:
        line = self._lines[ticket.warehouse.name]
        ahead = line[: line.index(ticket)]
        return (
            len(ahead) + len(ticket.ahead_elsewhere) < ticket.warehouse.running
            and all(other.is_running for other in ahead)
            and sum(other.memory for other in ahead) < ticket.warehouse.memory_bytes
        )
