"""How far an API's records have been read, in the API's own spelling."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from operator import attrgetter

import msgspec

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.files.chunk import shown
from airflow_nova.providers.web.records import Page
from airflow_nova.resources.ingest import DEFAULT_LOOKBACK_SECONDS

Mark = int | str
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_WALL_CLOCK = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(?::\d\d)?)?")
_FARTHEST_ZONE = timedelta(hours=14)


class Greatest:
    """The greatest value of a field among the records that pass through `watch`."""

    def __init__(self, table: str, field: str, saved: Mark | None) -> None:
        self._table, self._field, self._began = table, field, datetime.now(UTC)
        holder = msgspec.defstruct("Holder", [("value", object, None)], rename={"value": field}, gc=False)
        self._decode = msgspec.json.Decoder(list[holder], float_hook=str).decode  # type: ignore[valid-type]
        self._saved = saved
        self._found: Mark | None = None

    def watch(self, pages: Iterable[Page]) -> Iterator[Page]:
        has_records = False
        for page in pages:
            has_records |= bool(page)
            try:
                values = {*map(attrgetter("value"), self._decode(b"[%b]" % b",".join(page))), self._found}
                self._found = max(values - {None}, key=_rank, default=None)
            except (TypeError, ValueError) as error:
                raise DataError(
                    f"{self._table}: `cursor_field` must be all numbers or all ISO 8601 times ({error})"
                ) from None
            yield page
        if has_records and self._found is None:
            raise ConfigError(
                f"{self._table}: no record has a value in {self._field!r}; correct `cursor_field`"
            )

    @property
    def mark(self) -> Mark | None:
        """A time is no later than the read's start: a page that was read may have changed since."""
        if self._found is None:
            return self._saved
        rank = _rank(self._found)
        if not isinstance(rank, datetime):
            return self._found
        began = self._began if rank.tzinfo else self._began.replace(tzinfo=None) + _FARTHEST_ZONE
        return _earlier(str(self._found), rank - began) if rank > began else self._found


def start_of(mark: Mark, lookback_seconds: int | None) -> Mark:
    """Always before the mark, so that ties come again whether the API takes it as `>` or as `>=`."""
    if _NUMBER.fullmatch(str(mark)):
        back = max(lookback_seconds or 0, 1)
        return mark - back if isinstance(mark, int) else str(Decimal(mark) - back)
    seconds = DEFAULT_LOOKBACK_SECONDS if lookback_seconds is None else lookback_seconds
    return _earlier(str(mark), timedelta(seconds=max(seconds, 1)))


def _rank(value: object) -> int | Decimal | datetime:
    if type(value) is int:
        return value
    if isinstance(value, str) and _WALL_CLOCK.match(value):
        return datetime.fromisoformat(value)
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return Decimal(value)
    raise ValueError(f"found {shown(value)}")


def _earlier(moment: str, by: timedelta) -> str:
    """Its fraction and zone stay as they are written."""
    clock = _WALL_CLOCK.match(moment)
    assert clock is not None
    moved = max(datetime.fromisoformat(clock[0]), datetime.min + by) - by
    return moved.isoformat(clock[1] or "T")[: clock.end()] + moment[clock.end() :]
