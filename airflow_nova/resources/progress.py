"""What a load reports on its way, and the words for where a run stands."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from airflow_nova.resources.base import Model
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.results import TableResult

RunStatus = Literal[
    "scheduled", "requested", "running", "completed", "failed", "partial", "paused", "canceled"
]
Signal = Literal["pause", "resume", "cancel"]
UNDER_WAY = ("requested", "running")
UNFINISHED = (*UNDER_WAY, "paused")
DROPPED = "dropped"


class Progress(Model):
    """Both maps go by the table's name in the destination."""

    reading: dict[str, int] = Field(default={})
    """The rows read so far."""
    done: dict[str, TableResult] = Field(default={})
    lineage: list[Step] = Field(default=[])
    """The steps taken since the last report."""
    has_ended: bool = False
    """The attempt reads and writes no more, whatever stopped it."""
    cpu_seconds: float = 0
    memory_peak_bytes: int = 0

    @property
    def landed(self) -> list[TableResult]:
        return [table for table in self.done.values() if table.error is None]

    def followed_by(self, news: Progress) -> Progress:
        done = self.done | news.done
        reading = {table: rows for table, rows in (self.reading | news.reading).items() if table not in done}
        latest = self if self.has_ended else news
        return latest.model_copy(update={"reading": reading, "done": done, "lineage": []})
