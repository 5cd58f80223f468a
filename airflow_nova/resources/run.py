"""What a task knows about the run it belongs to."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time

from airflow_nova.resources.schedule import Schedule


@dataclass(frozen=True)
class Run:
    id: str
    due: datetime
    schedule: Schedule | None = None
    params: Mapping[str, str] = field(default_factory=dict)
    reload: Collection[str] = ()
    """Tables that this run loads afresh, by their name in the source or in the destination."""

    @property
    def date(self) -> str:
        return self.due.astimezone(self.schedule.zone if self.schedule else UTC).date().isoformat()

    def placeholders(self) -> dict[str, str]:
        values = {"run.id": self.id, "run.date": self.date, "run.end": _timestamp(self.due)}
        if self.schedule and (previous := next(self.schedule.fires_before(self.due), None)):
            values["run.start"] = _timestamp(previous)
        return values | {f"params.{name}": value for name, value in self.params.items()}


def due_on(day: date, schedule: Schedule | None) -> datetime:
    """When a run for `day` was due: that day's first fire, or else its start."""
    fires = schedule.fires_on(day) if schedule else []
    return (
        fires[0]
        if fires
        else datetime.combine(day, time(), schedule.zone if schedule else UTC).astimezone(UTC)
    )


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(sep=" ", timespec="seconds")
