"""A process that runs jobs for its parent, and the parent's handle on it.

It is a new interpreter, not a `multiprocessing` child: an Airflow task may be daemonic, which forbids
those, and has threads and a supervisor's socket, which a fork would inherit.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from airflow_nova.errors import NovaError, UnavailableError
from airflow_nova.runtime.ingest.job import Job, describe

log = logging.getLogger(__name__)
_ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Worker:
    def __init__(self, modules: Sequence[str] = ()) -> None:
        """It imports `modules` while it waits for its first job."""
        self._channel, far_end = Pipe()
        with far_end:
            # Imports make objects that all stay, and looking through them for garbage slows the start.
            start = f"import gc; gc.set_threshold(100_000); import {', '.join([__name__, *modules])}"
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"{start}; {__name__}.serve({far_end.fileno()})"],
                pass_fds=[far_end.fileno()],
                stdin=subprocess.PIPE,
                # Ctrl-C reaches the parent alone, which then stops its workers.
                process_group=0,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **_ONE_THREAD},
            )

    def run(self, job: Job, claim: Callable[[], int | None], count: Callable[[int], None]) -> list[Any]:
        """`Job.run`, in the worker."""
        try:
            self._channel.send(job)
            while True:
                match self._channel.recv():
                    case "claim", _:
                        self._channel.send(claim())
                    case "count", rows:
                        count(rows)
                    case "done", files:
                        return files
                    case "failed", error:
                        raise error
        except (EOFError, ConnectionError):
            status = self._process.wait()
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise UnavailableError(
                f"a worker process {ending}; check that the machine has memory to spare, and run again"
            ) from None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._process.communicate()
        self._channel.close()


def serve(descriptor: int) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    channel = Connection(descriptor)

    def claim() -> int | None:
        channel.send(("claim", None))
        return channel.recv()

    with suppress(EOFError, ConnectionError):
        while True:
            message = channel.recv_bytes()
            try:
                files = pickle.loads(message).run(claim, lambda rows: channel.send(("count", rows)))
            except Exception as error:
                if not isinstance(error, NovaError):
                    log.exception("A worker failed")
                # Not every library's exception survives pickling.
                channel.send(("failed", NovaError(describe(error))))
            else:
                channel.send(("done", files))


def _exit_with_parent() -> None:
    """The parent holds our input open and never writes to it, so it ends when the parent does."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
