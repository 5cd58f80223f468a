"""Time zones and fractions of a second. Timestamps are held in microseconds; the session is in UTC."""

import re
from functools import cache
from zoneinfo import available_timezones

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import Type
from airflow_nova.providers.dialect.values import Value, fill, let, quote

_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?")
_UTC = {"UTC", "Z", "UT", "GMT", "UCT", "Etc/UTC", "Etc/GMT"}
_region_names = cache(available_timezones)


def zone_named(name: str) -> str:
    """Trino's spelling: UTC, an offset such as +05:30, or a region."""
    if offset := _OFFSET.fullmatch(name):
        hours, minutes = int(offset[2]), int(offset[3] or 0)
        if minutes < 60 and hours * 60 + minutes <= 14 * 60:
            return f"{offset[1]}{hours:02}:{minutes:02}" if hours or minutes else "UTC"
    elif name in _UTC:
        return "UTC"
    elif name.startswith("Etc/") or (name in _region_names() and "/" not in name):
        raise RefusedError(f"the time zone '{name}' (name a region, such as Europe/Paris, or an offset)")
    elif name in _region_names():
        return name
    raise SqlError(f"'{name}' is not a time zone; write UTC, an offset such as +05:30, or a region.")


def zone_of(kind: Type) -> str:
    if kind.zone is None:
        raise RefusedError("local times of values whose time zone varies (choose one with AT TIME ZONE)")
    return kind.zone


def _offset_micros(zone: str) -> int | None:
    offset = _OFFSET.fullmatch("+00:00" if zone == "UTC" else zone)
    return offset and int(f"{offset[1]}1") * (int(offset[2]) * 60 + int(offset[3])) * 60_000_000


def wall_clock(value: Value) -> Value:
    """The timestamp that a clock in the value's zone shows. Other types are their own wall clock."""
    if value.type.name != "timestamptz":
        return value
    kind = Type("timestamp", value.type.size)
    if value.wall_clock:
        return Value(value.wall_clock, kind)
    zone = zone_of(value.type)
    if (offset := _offset_micros(zone)) is None:
        return Value(f"timezone({quote(zone)}, {value.sql})", kind)
    return Value(f"make_timestamp(epoch_us({value.sql}){f' + {offset}' if offset else ''})", kind)


def instant(local: Value, zone: str, near: Value | None = None) -> Value:
    """When the clocks of `zone` show `local`.

    A time that they show twice is the one with the offset in force at `near`, or else the first.
    """
    kind = Type("timestamptz", local.type.digits, zone=zone)
    if (offset := _offset_micros(zone)) is not None:
        return Value(f"make_timestamptz(epoch_us({local.sql}){f' - {offset}' if offset else ''})", kind)
    template = let(
        "CASE WHEN timezone($1, @guess) = $0 THEN @guess ELSE timezone($1, $0) END",
        near="$2" if near else "timezone($1, $0 - INTERVAL 24 HOUR)",
        guess="make_timestamptz(epoch_us($0) - epoch_us(timezone($1, @near)) + epoch_us(@near))",
    )
    return Value(fill(template, local, quote(zone), near or ""), kind)


def floor_to(micros: str, unit: int) -> str:
    """A template. DuckDB's `%` keeps the sign, so it would round times before 1970 up."""
    return f"({micros} - ({micros} % {unit} + {unit}) % {unit})"


def rounded_micros(micros: str, digits: int) -> str:
    """A template that keeps `digits` of a second, rounding half up."""
    unit = 10 ** (6 - digits)
    return floor_to(f"({micros} + {unit // 2})", unit) if unit > 1 else micros
