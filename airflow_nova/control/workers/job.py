"""One generator in a worker, watched for its limits."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from airflow_nova.control.workers.worker import Worker
from airflow_nova.errors import CommitUnknownError, ConfigError, UnavailableError

T = TypeVar("T")
_WATCH_SECONDS = 0.1
_GRACE_SECONDS = 3


class Limits(NamedTuple):
    seconds: float
    memory_bytes: int = 2 * 2**30


class StoppedError(ConfigError):
    """The job was cancelled, or passed a limit. `code` names the reason as Trino would."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Job(Generic[T]):
    """The items that a generator yields in a worker. What it raises is raised here."""

    def __init__(self, worker: Worker, limits: Limits, crowds_machine: Callable[[Job[Any]], bool]) -> None:
        self._worker = worker
        self._limits = limits
        self._crowds_machine = crowds_machine
        self._watched_at = time.monotonic()
        self._deadline = self._watched_at + limits.seconds
        self._stopping: tuple[StoppedError, float] | None = None
        self.memory = 0
        """The worker's bytes, when it was last watched."""
        self.finished = False
        """Whether the generator came to its own end, or raised."""

    def stop(self, reason: StoppedError) -> None:
        """From any thread. The job is asked first, and killed if it goes on. It may still end well."""
        self._stopping = self._stopping or (reason, time.monotonic() + _GRACE_SECONDS)

    def __iter__(self) -> Iterator[T]:
        while True:
            kind, value = self._receive()
            self.finished = kind != "item"
            if kind == "error":
                is_answer_to_stop = not isinstance(value, CommitUnknownError)
                raise self._stopping[0] if self._stopping and is_answer_to_stop else value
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
        except (EOFError, OSError):
            if self._stopping:
                raise self._stopping[0] from None
            raise UnavailableError("the worker process died; the server's log may have the cause") from None

    def _watch(self) -> None:
        if (moment := time.monotonic()) - self._watched_at < _WATCH_SECONDS:
            return
        self._watched_at = moment
        self.memory = self._worker.memory()
        if moment > self._deadline:
            message = f"this took longer than the limit of {self._limits.seconds:g} seconds"
            self.stop(StoppedError("EXCEEDED_TIME_LIMIT", message))
        # Memory grows too fast for a period of grace.
        if self.memory > self._limits.memory_bytes:
            message = f"this needed more than the limit of {self._limits.memory_bytes >> 20:,} MiB of memory"
            raise StoppedError("EXCEEDED_MEMORY_LIMIT", message)
        if self._crowds_machine(self):
            message = "the server ran short of memory, and this held the most; try again when it is less busy"
            raise StoppedError("CLUSTER_OUT_OF_MEMORY", message)
        if self._stopping:
            reason, kill_at = self._stopping
            if moment > kill_at:
                raise reason
            self._worker.ask_to_stop()
