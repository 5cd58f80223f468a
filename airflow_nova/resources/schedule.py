"""When a pipeline fires. Previews, Airflow's timetable and `${run.*}` all ask here."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from airflow_nova.resources.base import Model

PREVIEW_COUNT = 5
# 29 February can be eight years away.
_SEARCH_DAYS = 8 * 366
_ITEM = re.compile(r"(?:\*|(?P<low>[0-9a-z]{1,3})(?:-(?P<high>[0-9a-z]{1,3}))?)(?:/(?P<step>[0-9]{1,3}))?")


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: str = ""

    def values(self, text: str) -> list[int]:
        return sorted({value for item in text.split(",") for value in self._expand(item)})

    def _expand(self, item: str) -> range:
        match = _ITEM.fullmatch(item.lower())
        if match:
            low = self._number(match["low"]) if match["low"] else self.low
            high = self._number(match["high"]) if match["high"] else low if match["low"] else self.high
            if self.name == "weekday" and high == 0 < low:
                high = 7  # `mon-sun`
            step = int(match["step"] or 1)
            steps_over_one_value = match["low"] and not match["high"] and step > 1
            if self.low <= low <= high <= self.high and step > 0 and not steps_over_one_value:
                return range(low, high + 1, step)
        raise ValueError(
            f"the cron's {self.name} field has {item[:20]!r}; "
            f"use *, */n, a, a-b or a-b/n with values from {self.low} to {self.high}"
        )

    def _number(self, text: str) -> int:
        words = self.words.split()
        return self.low + words.index(text) if text in words else int(text) if text.isdigit() else -1


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("weekday", 0, 7, "sun mon tue wed thu fri sat"),
)


class Cron(NamedTuple):
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]

    def fires_on(self, day: date) -> bool:
        by_day, by_weekday = day.day in self.days, day.isoweekday() % 7 in self.weekdays
        both_restricted = len(self.days) < 31 and len(self.weekdays) < 7
        return day.month in self.months and (
            by_day or by_weekday if both_restricted else by_day and by_weekday
        )


@lru_cache(maxsize=1024)
def parse_cron(text: str) -> Cron:
    parts = text.split()
    if len(parts) != len(_FIELDS):
        raise ValueError(f"the cron {text[:80]!r} needs five fields: minute, hour, day, month and weekday")
    minutes, hours, days, months, weekdays = (f.values(part) for f, part in zip(_FIELDS, parts, strict=True))
    return Cron(minutes, hours, days, months, sorted({weekday % 7 for weekday in weekdays}))


class Schedule(Model):
    cron: str
    """Five fields: minute, hour, day, month, weekday."""
    timezone: str = "UTC"
    """An IANA name such as Europe/Berlin."""
    enabled: bool = True
    """When false nothing fires, but `${run.*}` still follows this schedule."""
    overlap: Literal["allow", "skip"] = "allow"
    """`skip` drops a fire while a scheduled run is going. Else it waits or overlaps, by `concurrency`."""

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str) -> str:
        parse_cron(cron)
        return " ".join(cron.split())

    @field_validator("timezone")
    @classmethod
    def _check_timezone(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(
                f"unknown timezone {timezone[:80]!r}; use an IANA name such as Europe/Berlin"
            ) from None
        return timezone

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def __str__(self) -> str:
        return f"{self.cron} ({self.timezone})"

    def preview(self, count: int = PREVIEW_COUNT) -> list[datetime]:
        """The next fire times within a year, in the schedule's zone."""
        now = datetime.now(UTC)
        fires = islice(self.fires_after(now), count if self.enabled else 0)
        return [fire.astimezone(self.zone) for fire in fires if fire - now <= timedelta(366)]

    def fires_after(self, moment: datetime) -> Iterator[datetime]:
        """Fire times in UTC, strictly after `moment`, earliest first."""
        return (fire for day in self._days(moment, 1) for fire in self.fires_on(day) if fire > moment)

    def fires_before(self, moment: datetime) -> Iterator[datetime]:
        """Fire times in UTC, strictly before `moment`, latest first."""
        return (fire for day in self._days(moment, -1) for fire in self.fires_on(day)[::-1] if fire < moment)

    def fires_on(self, day: date) -> list[datetime]:
        """A time that the clocks skip is no fire. One that they repeat fires the first time."""
        cron, zone = parse_cron(self.cron), self.zone
        if not cron.fires_on(day):
            return []
        wanted = (
            datetime.combine(day, time(hour, minute), zone) for hour in cron.hours for minute in cron.minutes
        )
        return [
            fire
            for local in wanted
            if (fire := local.astimezone(UTC)).astimezone(zone).time() == local.time()
        ]

    def _days(self, moment: datetime, step: int) -> Iterator[date]:
        # Start a day early: where clocks go back at midnight, two days overlap.
        first = moment.astimezone(self.zone).date() - timedelta(step)
        return (first + timedelta(step * offset) for offset in range(_SEARCH_DAYS))
