"""Shares a table's parts between this process and its workers."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import count as count_from
from pathlib import Path
from typing import Any

from airflow_nova.runtime.ingest.job import Job
from airflow_nova.runtime.ingest.worker import Worker

MAX_PROCESSES = 3
"""This one included. Bounds a load's memory and its sessions on the source."""
ALONE_SECONDS = 0.5
"""About what a worker takes to start. A table that loads faster than this never gets one."""
_REPORT_SECONDS = 0.2
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def available_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # Not in a container, or in one without a limit.
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        return min(cpus, math.ceil(quota / period))
    return cpus


class _Tally:
    """The parts handed out and the rows read so far, across processes."""

    def __init__(self, parts: int, next_part: Callable[[], int | None] | None) -> None:
        self._next_part = next_part or count_from(0).__next__
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._claimed = 0
        self.waiting = parts
        self.rows = 0

    def claim(self) -> int | None:
        with self._lock:
            part = self._next_part() if self.waiting else None
            self.waiting = 0 if part is None else self.waiting - 1
            self._claimed += part is not None
            return part

    def count(self, rows: int) -> None:
        with self._lock:
            self.rows += rows

    def needs_help(self) -> bool:
        elapsed = time.monotonic() - self._started
        seconds_waiting = elapsed / self._claimed * self.waiting
        return elapsed > ALONE_SECONDS and seconds_waiting > 2 * ALONE_SECONDS


class WorkerPool:
    """Workers start when a table first needs them, and then serve the following tables too."""

    def __init__(self) -> None:
        self._size = min(available_cpus(), MAX_PROCESSES) - 1
        self._workers: list[Worker] = []

    def start(self, modules: Sequence[str]) -> None:
        """Ahead of a table that is known to be large, while this process is busy with imports of its own."""
        self._workers += [Worker(modules) for _ in range(self._size - len(self._workers))]

    def run(
        self, job: Job, progress: Callable[[int], None], next_part: Callable[[], int | None] | None = None
    ) -> tuple[list[Any], int]:
        """Returns the pieces and their rows. `progress` runs on this thread. An error stops all writes.

        With `next_part`, only the parts that it hands out are written.
        """
        tally = _Tally(len(job.parts), next_part)
        shares: list[Future[list[Any]]] = []

        def share_out() -> None:
            wanted = min(self._size, tally.waiting)
            self._workers += [Worker() for _ in range(wanted - len(self._workers))]
            shares.extend(
                threads.submit(w.run, job, tally.claim, tally.count) for w in self._workers[:wanted]
            )

        def check() -> None:
            for share in shares:
                if share.done():
                    share.result()
            progress(tally.rows)

        def count(rows: int) -> None:
            tally.count(rows)
            if not shares and (self._workers or tally.needs_help()):
                share_out()
            check()

        with ThreadPoolExecutor(MAX_PROCESSES) as threads:
            try:
                check()
                files = job.run(tally.claim, count)
                while wait(shares, _REPORT_SECONDS, FIRST_EXCEPTION).not_done:
                    check()
                check()
            except BaseException:
                for worker in self._workers:
                    worker.kill()
                threads.shutdown()
                self.close()
                raise
        return files + [file for share in shares for file in share.result()], tally.rows

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
