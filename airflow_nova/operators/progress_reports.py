"""Sends a load's progress to the server in the background, so that the load never waits for it."""

from __future__ import annotations

import resource
import sys
import threading
from collections.abc import Callable, Sequence

from airflow_nova.errors import NovaError
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.progress import Progress
from airflow_nova.resources.results import TableResult

_EVERY_SECONDS = 0.5
_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


class ProgressReports:
    def __init__(self, send: Callable[[Progress], None], steps: Sequence[Step]) -> None:
        """`steps` grows as the load commits."""
        self._send = send
        self._steps, self._steps_sent = steps, 0
        self._reading: dict[str, int] = {}
        self._done: dict[str, TableResult] = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._repeat, daemon=True).start()

    def reading(self, table: str, rows: int) -> None:
        with self._lock:
            self._reading[table] = rows

    def done(self, result: TableResult) -> None:
        with self._lock:
            self._done[result.table] = result

    def close(self) -> None:
        """Says that the attempt has stopped working, and what it used."""
        self._closed.set()
        used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        self._report(
            Progress(
                has_ended=True,
                cpu_seconds=sum(each.ru_utime + each.ru_stime for each in used),
                memory_peak_bytes=max(each.ru_maxrss for each in used) * _MEMORY_UNIT,
            )
        )

    def _repeat(self) -> None:
        while not self._closed.wait(_EVERY_SECONDS):
            if self._reading or self._done:
                self._report(Progress())

    def _report(self, progress: Progress) -> None:
        with self._lock:
            reading, done = dict(self._reading), dict(self._done)
            first, last = self._steps_sent, len(self._steps)
        news = {"reading": reading, "done": done, "lineage": self._steps[first:last]}
        try:
            self._send(progress.model_copy(update=news))
        except NovaError:
            return  # The next report carries it, and the task's result does not depend on either.
        with self._lock:
            self._steps_sent = last
            self._reading = {
                table: rows for table, rows in self._reading.items() if reading.get(table) != rows
            }
            self._done = {table: result for table, result in self._done.items() if table not in done}
