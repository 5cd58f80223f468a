"""Positions in the log."""

from __future__ import annotations

import re
from typing import NamedTuple

from airflow_nova.providers.change_log import Position

_POSITION = re.compile(r"(.+\.\d+):(\d+)@(\S+)")


class Place(NamedTuple):
    file: str
    offset: int
    stamp: str = ""
    """Which server began the file and when, as file names recur on other servers and after a reset."""

    @classmethod
    def parse(cls, position: Position) -> Place | None:
        found = _POSITION.fullmatch(position)
        return Place(found[1], int(found[2]), found[3]) if found else None

    @property
    def position(self) -> Position:
        return f"{self.file}:{self.offset}@{self.stamp}"

    @property
    def series(self) -> str:
        return self.file.rpartition(".")[0]

    @property
    def order(self) -> tuple[int, int]:
        return int(self.file.rpartition(".")[2]), self.offset
