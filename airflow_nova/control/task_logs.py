"""Turns a task's log events into pages of plain lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.resources.run_views import LogLine, LogPage

MAX_LINES = 2000
MAX_BYTES = 512 * 1024
# Colours and cursor moves, window titles and links, and the short forms.
_ANSI = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])?")
_TOKEN = re.compile(r"([0-9]{1,9})-([0-9]{1,12})-([0-9]{1,12})")


class Position(NamedTuple):
    attempt: int
    event: int = 0
    line: int = 0
    """One event may hold more lines than a page."""

    @classmethod
    def parse(cls, token: str) -> Position:
        if not (match := _TOKEN.fullmatch(token)):
            raise ConfigError("token: give the nextToken of an earlier answer")
        return cls(*map(int, match.groups()))

    def __str__(self) -> str:
        return "-".join(map(str, self))


def log_page(events: Iterable[Mapping[str, Any]], start: Position, may_grow: bool) -> LogPage:
    """`events` begin at `start`."""
    lines: list[LogLine] = []
    room, after = MAX_BYTES, start
    for index, event in _outside_groups(events, start.event):
        for number, text in enumerate(_texts(event)):
            if (here := Position(start.attempt, index, number)) < start:
                continue
            encoded = text.encode(errors="replace")
            if len(lines) == MAX_LINES or (lines and len(encoded) > room):
                return LogPage(lines=lines, next_token=str(here), truncated=True)
            shown = encoded[:room].decode(errors="ignore")
            lines.append(LogLine(timestamp=event.get("timestamp"), level=event.get("level"), text=shown))
            room -= len(encoded)
        after = Position(start.attempt, index + 1)
    return LogPage(lines=lines, next_token=str(after) if may_grow else None, truncated=room < 0)


def _outside_groups(
    events: Iterable[Mapping[str, Any]], first: int
) -> Iterator[tuple[int, Mapping[str, Any]]]:
    """Airflow folds its own bookkeeping, which names internal paths, into groups."""
    is_inside = False
    for index, event in enumerate(events, first):
        text = str(event.get("event", ""))
        if text.startswith(("::group::", "::endgroup::")):
            is_inside = text.startswith("::group::")
        # A task that fails while it is being set up never closes its group.
        elif not is_inside or event.get("error_detail"):
            yield index, event


def _texts(event: Mapping[str, Any]) -> list[str]:
    errors = (f"{error['exc_type']}: {error['exc_value']}" for error in event.get("error_detail") or ())
    return _ANSI.sub("", "\n".join([str(event.get("event", "")), *errors])).splitlines()
