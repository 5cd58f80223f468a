"""Dates, times and intervals."""

from collections.abc import Callable
from dataclasses import replace

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import cast, coerce, unify
from airflow_nova.providers.dialect.clocks import (
    floor_to,
    instant,
    rounded_micros,
    wall_clock,
    zone_named,
    zone_of,
)
from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.types import BIGINT, Type, parse_type
from airflow_nova.providers.dialect.values import (
    Value,
    constant_of,
    failing,
    fill,
    refusing,
    typed,
)

DATE = Type("date")

_MICROS = {"millisecond": 1000, "second": 10**6, "minute": 60 * 10**6, "hour": 3600 * 10**6}
_DAYS = {"day": 1, "week": 7}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_DAY_MICROS = 86_400 * 10**6
_DATE_FIELDS = {
    "year": "year",
    "quarter": "quarter",
    "month": "month",
    "week|week_of_year": "week",
    "day|day_of_month": "day",
    "day_of_week|dow": "isodow",
    "day_of_year|doy": "dayofyear",
    "year_of_week|yow": "isoyear",
}
_CLOCK_FIELDS = {
    "hour": "hour($0)",
    "minute": "minute($0)",
    "second": "second($0)",
    "millisecond": "millisecond($0) % 1000",
}
_INTERVAL_FIELDS = {
    "day|day_of_month": "// 86400000",
    "hour": "// 3600000 % 24",
    "minute": "// 60000 % 60",
    "second": "// 1000 % 60",
    "millisecond": "% 1000",
}
_MONTH_COUNT = "(year($0) * 12 + month($0))"


def on_wall_clock(template: str, result: Type) -> Body:
    return lambda moment: typed(fill(template, wall_clock(moment)), result)


def _unit(unit: Value, moment: Value) -> str:
    name = constant_of(unit, "a unit of time").lower()
    allowed = {"date": [*_DAYS, *_MONTHS], "time": [*_MICROS]}.get(
        moment.type.name, [*_MICROS, *_DAYS, *_MONTHS]
    )
    if name not in allowed:
        raise SqlError(f"'{name}' is not a unit of {moment.type}; choose from {', '.join(allowed)}.")
    return name


def _in_calendar(moment: Value, template: str, *others: Value) -> Value:
    """Changes what the value's own calendar and clock show."""
    local = wall_clock(moment)
    changed = typed(fill(template, local, *others), local.type)
    return (
        instant(changed, zone_of(moment.type), near=moment) if moment.type.name == "timestamptz" else changed
    )


def _from_micros(micros: str, kind: Type, *values: Value) -> Value:
    maker = "make_timestamptz" if kind.name == "timestamptz" else "make_timestamp"
    return typed(fill(f"{maker}({micros})", *values), kind)


def _truncate(unit: Value, moment: Value) -> Value:
    name = _unit(unit, moment)
    if name not in _MICROS:
        return _in_calendar(moment, f"date_trunc('{name}', $0)")
    # Subtracting keeps the offset in the hour that happens twice.
    size = _MICROS[name]
    return _from_micros(
        f"epoch_us($0) - (epoch_us($1) % {size} + {size}) % {size}", moment.type, moment, wall_clock(moment)
    )


def _add(unit: Value, amount: Value, moment: Value) -> Value:
    name = _unit(unit, moment)
    if name in _MICROS:
        micros = f"(epoch_us($0) + $1 * {_MICROS[name]})"
        return _from_micros(rounded_micros(micros, moment.type.digits), moment.type, moment, amount)
    step = (
        f"to_days(CAST($1 * {_DAYS[name]} AS INTEGER))"
        if name in _DAYS
        else f"to_months(CAST($1 * {_MONTHS[name]} AS INTEGER))"
    )
    return _in_calendar(moment, f"$0 + {step}", amount)


def _difference(unit: Value, start: Value, end: Value) -> Value:
    if start.type.name != end.type.name:
        start, end = (
            coerce(value, replace(unify([start, end], "date_diff")[0].type, zone=value.type.zone))
            for value in (start, end)
        )
    name = _unit(unit, start)
    if name not in _MICROS:
        end = (
            end
            if start.type.name != "timestamptz"
            else Value(end.sql, replace(end.type, zone=zone_of(start.type)))
        )
        start, end = wall_clock(start), wall_clock(end)
    if start.type == DATE and name in _DAYS:
        return typed(f"({end.sql} - {start.sql}) // {_DAYS[name]}", BIGINT)
    first, last = floor_to("epoch_us($0)", 1000), floor_to("epoch_us($1)", 1000)
    if name in _MONTHS:
        template = f"date_sub('month', make_timestamp({first}), make_timestamp({last})) // {_MONTHS[name]}"
    else:
        template = f"({last} - {first}) // {_MICROS.get(name) or _DAYS[name] * _DAY_MICROS}"
    return typed(fill(template, start, end), BIGINT)


def _shift(sign: str) -> Callable[[Value, Value], Value]:
    def rule(moment: Value, interval: Value) -> Value:
        if interval.type.name == "months":
            return _in_calendar(moment, f"$0 {sign} $1", interval)
        if moment.type != DATE:
            kind = replace(moment.type, size=max(3, moment.type.digits))
            return _from_micros(f"epoch_us($0) {sign} epoch_us($1)", kind, moment, interval)
        template = f"$0 {sign} CAST(epoch_us($1) // {_DAY_MICROS} AS INTEGER)"
        if interval.constant is None or interval.constant % (_DAY_MICROS // 1000):
            template = failing(
                template, f"epoch_us($1) % {_DAY_MICROS} <> 0", "Only whole days can be added to a date."
            )
        return typed(fill(template, moment, interval), DATE)

    return rule


def _elapsed(end: Value, start: Value) -> Value:
    end, start = unify([end, start], "Subtraction")
    micros = "(epoch_us($0) - epoch_us($1))"
    return typed(fill(f"to_microseconds({rounded_micros(micros, 3)})", end, start), Type("days"))


def _zone(name: Value) -> str:
    return zone_named(constant_of(name, "a time zone"))


def _at_zone(moment: Value, name: Value) -> Value:
    return Value(moment.sql, replace(moment.type, zone=_zone(name)))


def _from_unixtime(seconds: Value, name: Value | None = None) -> Value:
    kind = Type("timestamptz", 3, zone=_zone(name) if name else "UTC")
    micros = refusing(
        "CAST(floor($0 * 1000 + 0.5) AS BIGINT) * 1000",
        "NOT abs($0) < 2e12",
        "from_unixtime on NaN or a huge number",
    )
    return _from_micros(micros, kind, seconds)


def _offset_part(part: str) -> Body:
    return lambda moment: typed(
        f"(epoch_us({wall_clock(moment).sql}) - epoch_us({moment.sql})) // 60000000 {part}", BIGINT
    )


def _now(name: str) -> Body:
    def rule(digits: Value | None = None) -> Value:
        kind = parse_type(name.format(3 if digits is None else constant_of(digits, "a precision")))
        return _from_micros(floor_to("epoch_us(now())", 10 ** (6 - kind.digits)), kind)

    return rule


FUNCTIONS: Table = {
    **{f"{names}(datetime)": on_wall_clock(f"{field}($0)", BIGINT) for names, field in _DATE_FIELDS.items()},
    **{
        f"{name}({kind})": on_wall_clock(field, BIGINT)
        for name, field in _CLOCK_FIELDS.items()
        for kind in ("datetime", "time")
    },
    **{f"{names}(days) -> bigint": f"epoch_ms($0) {part}" for names, part in _INTERVAL_FIELDS.items()},
    "year(months) -> bigint": f"{_MONTH_COUNT} // 12",
    "month(months) -> bigint": f"{_MONTH_COUNT} % 12",
    "to_milliseconds(days) -> bigint": "epoch_ms($0)",
    "timezone_hour(timestamptz)": _offset_part("// 60"),
    "timezone_minute(timestamptz)": _offset_part("% 60"),
    "last_day_of_month(datetime)": on_wall_clock("last_day($0)", DATE),
    "date(datetime)": lambda moment: cast(moment, DATE),
    "date(varchar)": lambda text: cast(text, DATE),
    "date_trunc(varchar, datetime)": _truncate,
    "date_trunc(varchar, time)": _truncate,
    "date_add(varchar, bigint, datetime)": _add,
    "date_add(varchar, bigint, time)": _add,
    "date_diff(varchar, datetime, datetime)": _difference,
    "date_diff(varchar, time, time)": _difference,
    **{
        f"{sign}({moment}, {interval})": _shift(sign)
        for sign in "+-"
        for moment, interval in (("datetime", "days"), ("datetime", "months"), ("time", "days"))
    },
    "+(days, datetime)": lambda interval, moment: _shift("+")(moment, interval),
    "+(months, datetime)": lambda interval, moment: _shift("+")(moment, interval),
    "-(timestamptz, timestamptz)": _elapsed,
    "-(time, time)": _elapsed,
    **{f"{sign}({kind}, {kind}) -> {kind}": f"$0 {sign} $1" for sign in "+-" for kind in ("days", "months")},
    **{f"-({kind}) -> {kind}": "-($0)" for kind in ("days", "months")},
    **{f"*({kind}, bigint) -> {kind}": "$0 * $1" for kind in ("days", "months")},
    **{f"*(bigint, {kind}) -> {kind}": "$1 * $0" for kind in ("days", "months")},
    "AT TIME ZONE(timestamp, varchar)": lambda local, name: _at_zone(instant(local, "UTC"), name),
    "AT TIME ZONE|at_timezone(timestamptz, varchar)": _at_zone,
    "with_timezone(timestamp, varchar)": lambda local, name: instant(
        local, _zone(name), near=instant(local, "UTC")
    ),
    "from_unixtime(double)": _from_unixtime,
    "from_unixtime(double, varchar)": _from_unixtime,
    "to_unixtime(timestamptz) -> double": "epoch_us($0) / 1e6",
    "current_date() -> date": "make_timestamp(epoch_us(now()))",
    "current_timestamp|now()": _now("timestamp({}) with time zone"),
    "current_timestamp(integer)": _now("timestamp({}) with time zone"),
    "localtimestamp()": _now("timestamp({})"),
    "localtimestamp(integer)": _now("timestamp({})"),
    "current_timezone() -> varchar": "'UTC'",
}
