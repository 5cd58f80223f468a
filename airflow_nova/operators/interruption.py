"""Lets a stop reach a task that is deep in a query."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# How Airflow stops a task, and how it ends one at its `execution_timeout`.
_STOPS = (signal.SIGTERM, signal.SIGALRM)


@contextmanager
def cancelling_on_stop(cancel: Callable[[], None]) -> Iterator[None]:
    """Python runs a signal's handler only once native code returns, so another thread makes it return."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def watch() -> None:
        while received := os.read(reader, 1):
            if received[0] in _STOPS:
                cancel()
        os.close(reader)

    threading.Thread(target=watch, daemon=True).start()
    previous = signal.set_wakeup_fd(writer)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        os.close(writer)
