"""Lends out warm worker processes, and retires the idle ones."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from airflow_nova.control.workers.job import Job, Limits
from airflow_nova.control.workers.memory import machine_memory
from airflow_nova.control.workers.worker import Worker

T = TypeVar("T")
# A start costs a second of CPU, so a burst of short jobs is better served by the workers that come free.
_SECONDS_BETWEEN_STARTS = 0.5
_SECONDS_FOR_A_BUSY_ONE = 0.3
# On a busy machine more starts at once would only slow each other, until every job ran out of time.
_STARTS_AT_ONCE = max(1, (os.cpu_count() or 1) // 2)
_SPARE_IDLE_SECONDS = 60
_LAST_IDLE_SECONDS = 30 * 60
_MOST_OF_MACHINE = 0.75


class Workers:
    """None is started before it is needed, so an idle server stays small."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._jobs: set[Job[Any]] = set()
        self._changed = threading.Condition()
        self._next_start = 0.0
        self._new: set[Worker] = set()

    @contextmanager
    def run(self, limits: Limits, generator: Callable[..., Iterator[T]], *arguments: Any) -> Iterator[Job[T]]:
        """`generator` is a module-level function. Leaving before its end kills the worker."""
        worker = self._take(limits)
        job: Job[T] = Job(worker, limits, self._crowds_machine)
        with self._changed:
            self._jobs.add(job)
        try:
            worker.begin(generator, arguments)
            yield job
        finally:
            with self._changed:
                self._jobs.remove(job)
                self._new.discard(worker)
                if job.finished:
                    worker.idle_since = time.monotonic()
                    self._idle.append(worker)
                    self._changed.notify()
            if not job.finished:
                worker.end()

    def gather(self, limits: Limits, generator: Callable[..., Iterator[T]], *arguments: Any) -> list[T]:
        with self.run(limits, generator, *arguments) as job:
            return list(job)

    def call(self, limits: Limits, function: Callable[..., T], *arguments: Any) -> T:
        [answer] = self.gather(limits, _yield_answer, function, *arguments)
        return answer

    def retire_idle(self) -> None:
        """The one that was used last stays much longer than the spare ones."""
        moment = time.monotonic()
        with self._changed:
            retired = [
                worker
                for worker in self._idle
                if moment - worker.idle_since
                > (_LAST_IDLE_SECONDS if worker is self._idle[-1] else _SPARE_IDLE_SECONDS)
            ]
            self._idle = [worker for worker in self._idle if worker not in retired]
        for worker in retired:
            worker.end()

    def _take(self, limits: Limits) -> Worker:
        with self._changed:
            self._changed.wait_for(lambda: self._idle or not self._jobs, _SECONDS_FOR_A_BUSY_ONE)
        while worker := self._idle_or_turn_to_start():
            # What an earlier job left in memory must not count against this one.
            if worker.is_alive() and worker.memory() < limits.memory_bytes / 2:
                return worker
            worker.end()
        worker = Worker()
        with self._changed:
            self._new.add(worker)
        return worker

    def _idle_or_turn_to_start(self) -> Worker | None:
        with self._changed:
            while not self._idle:
                if self._next_start <= time.monotonic():
                    self._next_start = time.monotonic() + _SECONDS_BETWEEN_STARTS
                    if sum(worker.is_starting() for worker in self._new) < _STARTS_AT_ONCE:
                        return None
                self._changed.wait(self._next_start - time.monotonic())
            return self._idle.pop()

    def _crowds_machine(self, job: Job[Any]) -> bool:
        with self._changed:
            held = [other.memory for other in self._jobs]
        return sum(held) > machine_memory() * _MOST_OF_MACHINE and job.memory == max(held)


def _yield_answer(function: Callable[..., T], *arguments: Any) -> Iterator[T]:
    yield function(*arguments)
