"""A server's process, which a test can kill and start again on the same data and ports."""

import signal
import subprocess
import time
from contextlib import suppress

import psutil

_STARTUP_SECONDS = 240


class Daemon:
    def __init__(self):
        self.process = None
        self.after_start = []

    def set_up(self, command, log, is_ready, kill_signal=signal.SIGKILL, **options):
        self.log = log
        self._command, self._is_ready, self._kill_signal, self._options = (
            command,
            is_ready,
            kill_signal,
            options,
        )
        return self

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, wait=True):
        with self.log.open("w") as output:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self._options
            )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        deadline = time.monotonic() + _STARTUP_SECONDS
        while not self._is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self._command[0]} did not start:\n{self.log.read_text()[-5000:]}")
            time.sleep(0.1)
        for action in self.after_start:
            action()

    def family(self):
        """It and all that it started."""
        if self.process is None or self.process.poll() is not None:
            return []
        first = psutil.Process(self.process.pid)
        return [first, *first.children(recursive=True)]

    def kill(self):
        """As if its machine had died."""
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(self._kill_signal)
        if self.process:
            self.process.wait()
