"""Stops the processes named on its input, and all their descendants, when that input ends.

It ends when the launcher closes it or dies, so even a killed launcher leaves nothing running.
"""

import os
import sys
import time
from contextlib import suppress

import psutil

_GRACE_SECONDS = 8


def reap(sessions: set[int]) -> None:
    family = _family(sessions)
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while family := {process for process in family | _family(sessions) if is_alive(process)}:
        if time.monotonic() > deadline:
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
        time.sleep(0.05)


def _family(sessions: set[int]) -> set[psutil.Process]:
    """By session too, as the children of a component that has died are no longer its descendants."""
    family = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process not in family and os.getsid(process.pid) in sessions:
                family |= {process, *process.children(recursive=True)}
    return family


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    started = [int(line) for line in sys.stdin]
    # The API server comes first and goes last, so that a stopped task can still report its end.
    reap(set(started[1:]))
    reap(set(started[:1]))
