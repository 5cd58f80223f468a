"""Wall time and peak memory of a command with all its processes."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CACHE = Path(__file__).parents[1] / ".cache"
_SAMPLE_SECONDS = 0.1
_ONCE_FROM_SECONDS = 25


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    """Resident memory, summed: a library that two processes share counts twice."""


@contextmanager
def scratch():
    """On the project's disk, as the system's temp folder may be in memory."""
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        yield Path(folder)


def measure(command, environment, folder):
    log, peak = folder / "output.log", 0
    with log.open("w") as output:
        started = time.perf_counter()
        process = psutil.Popen(
            command, env=os.environ | environment, cwd=folder, stdout=output, stderr=subprocess.STDOUT
        )
        while True:
            with suppress(psutil.NoSuchProcess):
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in tree))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(_SAMPLE_SECONDS)
                break
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"a load failed:\n{log.read_text()}")
    return Measurement(seconds, peak)


def is_enough(runs):
    """A long run varies little, and repeating each would add minutes."""
    return bool(runs) and runs[0].seconds > _ONCE_FROM_SECONDS


def seconds_of(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started
