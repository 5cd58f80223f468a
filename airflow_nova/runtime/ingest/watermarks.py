"""From where a cursor load reads, so that ties and late commits are never passed over."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from pydantic import Field

from airflow_nova.providers.source import Bound, Range, SourceColumn
from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import DEFAULT_LOOKBACK_SECONDS

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_SECOND, _HOUR, _DAY = 10**6, 3600 * 10**6, 86400 * 10**6
# How far local time can be from UTC.
_WESTMOST, _EASTMOST = -12 * _HOUR, 14 * _HOUR
_EARLIEST = (datetime(2, 1, 1) - _EPOCH) // _MICROSECOND


class Watermark(Model):
    """Its values are a cursor's as whole numbers: itself, or microseconds since 1970."""

    settled: int | None = None
    """No transaction that is still to commit has a row below this. None: read everything."""
    seen: int | None = None
    """The greatest value read while `writers` were open. It is settled once they have ended."""
    writers: list[str] = Field(default=[])

    def after(self, greatest: int | None, open_writers: Collection[str]) -> Watermark:
        """After a read that began at `settled`."""
        top = max((v for v in (self.settled, self.seen, greatest) if v is not None), default=None)
        if not open_writers:
            return Watermark(settled=top)
        if {*self.writers} & {*open_writers}:
            return self
        settled = self.settled if self.seen is None else self.seen
        return Watermark(settled=settled, seen=top, writers=sorted(open_writers))


@dataclass(frozen=True)
class Cursor:
    column: SourceColumn
    lookback_seconds: int | None

    def window(self, mark: Watermark) -> Range | None:
        """What a run reads. None is the whole table."""
        if mark.settled is None:
            return None
        low = mark.settled if self._is_integer else max(mark.settled - self._lookback, _EARLIEST)
        # Whatever the column declares: MySQL's zero dates are read as NULL.
        return Range(self.column.name, self.value(low), or_null=True)

    def believed(self, greatest: int | None) -> int | None:
        """One row dated 2099 must not carry the cursor past all the rows to come."""
        if greatest is None or self._is_integer:
            return greatest
        now = number_of(datetime.now(UTC))
        if self._has_zone:
            return min(greatest, now)
        # Without a zone, only a time that is past everywhere is surely past, unless the user vouches for it.
        is_vouched_for = self.lookback_seconds is not None and greatest <= now + _EASTMOST
        return greatest if is_vouched_for else min(greatest, now + _WESTMOST)

    def value(self, number: int) -> Bound:
        if self._is_integer:
            return number
        moment = _EPOCH + number * _MICROSECOND
        if self.column.logical_type == "date":
            return moment.date()
        return moment.replace(tzinfo=UTC) if self._has_zone else moment

    @property
    def _lookback(self) -> int:
        return (
            DEFAULT_LOOKBACK_SECONDS if self.lookback_seconds is None else self.lookback_seconds
        ) * _SECOND

    @property
    def _is_integer(self) -> bool:
        return self.column.logical_type.startswith("int")

    @property
    def _has_zone(self) -> bool:
        return self.column.logical_type == "timestamptz"


def number_of(value: Bound) -> int:
    if isinstance(value, datetime):
        epoch = _EPOCH.replace(tzinfo=UTC) if value.tzinfo else _EPOCH
        return (value - epoch) // _MICROSECOND
    return (value - _EPOCH.date()).days * _DAY if isinstance(value, date) else value
