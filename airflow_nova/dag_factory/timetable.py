"""Airflow's view of a Nova schedule. Its own cron timetables treat clock changes differently."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, TimeRestriction, Timetable

from airflow_nova.resources.schedule import Schedule

_INSTANT = timedelta(microseconds=1)


class NovaTimetable(Timetable):
    """A run's logical date is its fire time. Of the fires missed while Airflow was down, the last runs."""

    def __init__(self, schedule: Schedule, since: datetime) -> None:
        self._schedule = schedule
        self._since = since
        self.description = str(schedule)

    @property
    def summary(self) -> str:
        return str(self._schedule)

    def serialize(self) -> dict[str, Any]:
        return {"schedule": self._schedule.model_dump(), "since": self._since.isoformat()}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> NovaTimetable:
        return cls(Schedule.model_validate(data["schedule"]), datetime.fromisoformat(data["since"]))

    def infer_manual_data_interval(self, *, run_after: pendulum.DateTime) -> DataInterval:
        return DataInterval.exact(run_after)

    def next_dagrun_info(
        self, *, last_automated_data_interval: DataInterval | None, restriction: TimeRestriction
    ) -> DagRunInfo | None:
        bounds = [last_automated_data_interval.end] if last_automated_data_interval else []
        bounds += [restriction.earliest - _INSTANT] if restriction.earliest else []
        after: datetime = max(bounds, default=self._since)
        if not restriction.catchup:
            # Backfills ask with catch-up on, and may reach back before the schedule existed.
            last_due = next(self._schedule.fires_before(datetime.now(UTC)), self._since)
            after = max(after, self._since, last_due - _INSTANT)
        fire = next(self._schedule.fires_after(after), None)
        if fire is None or (restriction.latest and fire > restriction.latest):
            return None
        return DagRunInfo.exact(pendulum.instance(fire))
