"""Lends out warm worker processes, and ends any that passes its limits."""

from __future__ import annotations

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import Any, Generic, NamedTuple, TypeVar

import psutil

from airflow_nova.errors import ConfigError, UnavailableError

T = TypeVar("T")
_WATCH_SECONDS = 0.1
_MOST_IDLE = 2


class Limits(NamedTuple):
    seconds: float
    memory_bytes: int = 2 * 2**30


class _Worker:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            # Not a fork: the server has threads, and holds far more than a worker should see.
            command = [
                sys.executable,
                "-P",
                "-m",
                "airflow_nova.runtime.worker_process",
                str(theirs.fileno()),
            ]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.PIPE)

    def end(self) -> None:
        self.process.kill()
        self.process.communicate()
        self.pipe.close()


class Job(Generic[T]):
    """The items that a generator yields in a worker. What it raises is raised here."""

    def __init__(self, worker: _Worker, limits: Limits) -> None:
        self._worker = worker
        self._limits = limits
        self._deadline = time.monotonic() + limits.seconds
        self._watched_at = time.monotonic()
        self.finished = False

    def __iter__(self) -> Iterator[T]:
        while True:
            kind, value = self._receive()
            self.finished = kind != "item"
            if kind == "error":
                raise value
            if self.finished:
                return
            yield value

    def _receive(self) -> tuple[str, Any]:
        try:
            while True:
                self._watch()
                if self._worker.pipe.poll(_WATCH_SECONDS):
                    message: tuple[str, Any] = self._worker.pipe.recv()
                    return message
        except (EOFError, OSError, psutil.Error):
            raise UnavailableError("the worker process died; the server's log may have the cause") from None

    def _watch(self) -> None:
        if (moment := time.monotonic()) - self._watched_at < _WATCH_SECONDS:
            return
        self._watched_at = moment
        if moment > self._deadline:
            raise ConfigError(f"this took longer than the limit of {self._limits.seconds:g} seconds")
        if psutil.Process(self._worker.process.pid).memory_info().rss > self._limits.memory_bytes:
            raise ConfigError(
                f"this needed more than the limit of {self._limits.memory_bytes >> 20:,} MiB of memory"
            )


class Workers:
    """None is started before it is needed, so an idle server stays small."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    @contextmanager
    def run(self, limits: Limits, generator: Callable[..., Iterator[T]], *arguments: Any) -> Iterator[Job[T]]:
        """`generator` is a module-level function. Leaving before its end kills the worker."""
        worker = self._take()
        job: Job[T] = Job(worker, limits)
        try:
            with suppress(OSError):  # Reading the job reports a dead worker.
                worker.pipe.send((generator, arguments))
            yield job
        finally:
            with self._lock:
                keep = job.finished and len(self._idle) < _MOST_IDLE
                self._idle += [worker] * keep
            if not keep:
                worker.end()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).process.poll() is None:
                    return worker
                worker.end()
        return _Worker()
