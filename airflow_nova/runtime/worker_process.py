"""A worker of the server's pool: runs the generators that it is sent, and sends back what they yield.

Jobs and their items travel on a pipe. Standard input carries the number of a job that should stop.
"""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from airflow_nova.errors import NovaError
from airflow_nova.providers.storage_faults import reporting_storage_faults

_NICENESS = 5
_LAST_WORDS_SECONDS = 2


def _exit() -> None:
    os._exit(0)


@dataclass
class _Running:
    number: int | None = None
    stop: Callable[[], None] = _exit


_running = _Running()
# Held while a job is stopped, so that a late request cannot hit the next job.
_changing = threading.Lock()


def on_stop(stop: Callable[[], None]) -> None:
    """How the running job ends early. It is called from another thread, again and again until it has.

    A job that gives no way is stopped by ending the worker.
    """
    _running.stop = stop


def main() -> None:
    _give_way_to_server()
    threading.Thread(target=_obey_server, daemon=True).start()
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        _serve(Connection(int(sys.argv[1])))


def _serve(pipe: Connection) -> None:
    while True:
        number, generator, arguments = pipe.recv()
        with _changing:
            _running.number, _running.stop = number, _exit
        last: tuple[str, Exception | None] = ("end", None)
        try:
            with reporting_storage_faults():
                for item in generator(*arguments):
                    pipe.send(("item", item))
        except NovaError as error:
            # As the nearest class of the error tree: a subclass may not survive pickling.
            kind = next(base for base in type(error).__mro__ if base.__module__ == NovaError.__module__)
            last = ("error", kind(str(error)))
        except Exception:
            last = ("error", RuntimeError(traceback.format_exc()))
        with _changing:
            _running.number, _running.stop = None, _exit
        pipe.send(last)


def _give_way_to_server() -> None:
    os.nice(_NICENESS)
    # Ctrl-C is for the server, whose end stops the job in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):  # When Linux runs out of memory, it ends a worker first.
        Path("/proc/self/oom_score_adj").write_text("1000")


def _obey_server() -> None:
    for line in sys.stdin:
        with _changing, suppress(NovaError):
            if int(line) == _running.number:
                _running.stop()
    # The server is gone. Trino would go on with a statement unless it is told.
    threading.Timer(_LAST_WORDS_SECONDS, _exit).start()
    _running.stop()
