"""The server's end of one worker process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any

import psutil

# Imports make objects that all stay, and looking through them for garbage slows the start.
_MAIN = "import gc; gc.set_threshold(20_000); from airflow_nova.runtime.worker_process import main; main()"
_START_CPU_SECONDS = 2


class Worker:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        self.idle_since = time.monotonic()
        self._job_number = 0
        with theirs:
            # Not a fork: the server has threads, and holds far more than a worker should see.
            command = [sys.executable, "-P", "-c", _MAIN, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.PIPE)

    def begin(self, generator: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._job_number += 1
        with suppress(OSError):  # Reading the job reports a dead worker.
            self.pipe.send((self._job_number, generator, arguments))

    def ask_to_stop(self) -> None:
        if self._process.stdin:
            with suppress(OSError):
                os.write(self._process.stdin.fileno(), b"%d\n" % self._job_number)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def is_starting(self) -> bool:
        """Not if it waits for another system, or is deep in a long job."""
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            return process.status() == psutil.STATUS_RUNNING and process.cpu_times().user < _START_CPU_SECONDS
        return False

    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def end(self) -> None:
        self._process.kill()
        self._process.communicate()
        self.pipe.close()
