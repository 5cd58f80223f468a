"""Progress bars, for loads and uploads that take long enough to need one."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.5


class ProgressBars:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._started = time.monotonic()
        self._display: Progress | None = None
        self._bar: TaskID | None = None
        self._subject = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._display:
            self._display.stop()

    def show(self, subject: str, done: int, total: int | None) -> None:
        if not sys.stderr.isatty() or time.monotonic() - self._started < _QUIET_SECONDS:
            return
        display = self._display = self._display or self._start()
        if self._bar is None or subject != self._subject:
            if self._bar is not None:
                display.remove_task(self._bar)
            self._bar, self._subject = display.add_task(subject, total=total), subject
        # The total is an estimate, and the count may pass it.
        display.update(self._bar, completed=done, total=total and max(total, done))

    def _start(self) -> Progress:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

        display = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn(f"{{task.completed:,.0f}} {self._unit}"),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
        )
        display.start()
        return display
