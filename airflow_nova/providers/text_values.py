"""Turns a column of text, as databases print values, into Arrow values, exactly or not at all."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

_BOOLEANS = {"t": True, "f": False, "true": True, "false": False, "1": True, "0": False}
_CLOCK = r"(?<hour>[01]\d|2[0-3]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:\.(?<fraction>\d{1,6})0*)?)?"
_MOMENT = (
    r"^(?<year>\d{4,7})(?<day>-\d\d-\d\d)(?:[ T](?<clock>[\d:.]+))?"
    r"(?:Z|(?<zone_sign>[+-])(?<zone>\d\d(?::\d\d)?))?(?<era> BC)?$"
)
_USUAL_MOMENT = r"(?-u)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?(\+00)?$"
_DAY_MICROSECONDS = 86_400_000_000
_DAYS_IN_400_YEARS = 146_097
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SHORT = reprlib.Repr()
_SHORT.maxstring = 80


class Unfit(Exception):
    """The value at `index` has no exact form in the wanted type."""

    def __init__(self, index: int) -> None:
        self.index = index


def decode(text: pl.Series, kind: pa.DataType) -> pa.Array:
    if pa.types.is_large_string(kind):
        return text.to_arrow()
    if pa.types.is_large_list(kind):
        return _lists(text, kind)
    if pa.types.is_timestamp(kind) and (moments := _usual_timestamps(text)) is not None:
        return moments.view(kind)
    values = _scalars(text, kind)
    if values.null_count() > text.null_count():
        _refuse(values.is_null() & text.is_not_null())
    return values.to_arrow().view(kind)


def polars_type(kind: pa.DataType) -> pl.DataType:
    """For a number or a date: a type with the same layout in memory."""
    if pa.types.is_decimal(kind):
        return pl.Decimal(kind.precision, kind.scale)
    if pa.types.is_floating(kind):
        return pl.Float32() if kind.bit_width == 32 else pl.Float64()
    return pl.Int32() if kind.bit_width == 32 else pl.Int64()


def name_row(columns: Sequence[str], values: Sequence[str]) -> str:
    return ", ".join(f"{name} = {_SHORT.repr(value)}" for name, value in zip(columns, values, strict=False))


def unfit_problem(text: str, kind: pa.DataType) -> str:
    return f"{_SHORT.repr(text)} has no exact form as {type_name(kind)}"


def type_name(kind: pa.DataType) -> str:
    if pa.types.is_large_list(kind):
        return f"a list of {type_name(kind.value_type)}"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    plain = str(kind).removeprefix("large_").partition("[")[0]
    return {"date32": "date", "time64": "time", "int32": "integer", "int64": "bigint"}.get(plain, plain)


def _refuse(unfit: pl.Series) -> None:
    if unfit.any():
        raise Unfit(unfit.arg_true()[0])


def _scalars(text: pl.Series, kind: pa.DataType) -> pl.Series:
    """NULL where a value does not fit."""
    if pa.types.is_boolean(kind):
        places = pc.index_in(text.to_arrow(), pa.array(_BOOLEANS.keys(), pa.large_string()))
        return pl.Series(pa.array(_BOOLEANS.values()).take(places))
    if pa.types.is_large_binary(kind):
        return text.str.strip_prefix("\\x").str.decode("hex")
    column = pl.first()
    values: pl.Expr
    if pa.types.is_timestamp(kind):
        days, microseconds = _moment(column)
        values = (days.cast(pl.Int128) * _DAY_MICROSECONDS + microseconds).cast(pl.Int64, strict=False)
    elif pa.types.is_date(kind):
        days, microseconds = _moment(column)
        values = pl.when(microseconds == 0).then(days.cast(pl.Int32, strict=False))
    elif pa.types.is_time(kind):
        values = _clock_microseconds(column)
    elif pa.types.is_floating(kind):
        number = column.cast(polars_type(kind), strict=False)
        is_out_of_range = (number.is_infinite() | (number == 0)) & column.str.contains("^[^eE]*[1-9]")
        values = pl.when(~is_out_of_range).then(number)
    else:
        scale = kind.scale if pa.types.is_decimal(kind) else 0
        digits = column.str.extract(rf"^\s*([+-]?\d+(?:\.\d{{0,{scale}}})?)0*\s*$").str.strip_suffix(".")
        values = digits.cast(polars_type(kind), strict=False)
    return text.to_frame().lazy().select(values).collect().to_series()


def _usual_timestamps(text: pl.Series) -> pa.Array | None:
    """Microseconds, if all are in the one form that Arrow's parser, many times faster, reads exactly."""
    if not text.str.contains(_USUAL_MOMENT).all():
        return None
    spelt = text.to_arrow()
    is_zoned = pc.any(pc.ends_with(spelt, "+00")).as_py()
    try:
        return spelt.cast(pa.timestamp("us", "UTC" if is_zoned else None))
    except pa.ArrowInvalid:  # Such as the 30th of February. The slower way finds which value it is.
        return None


def _moment(text: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Days since 1970, and microseconds from that day's midnight in UTC, for any year that Postgres has."""
    part = text.str.extract_groups(_MOMENT).struct.field
    year = part("year").cast(pl.Int64, strict=False)
    year = pl.when(part("era").is_null()).then(year).otherwise(1 - year)
    # The calendar repeats every 400 years, so any date has a twin that the ordinary parser reads.
    twin = ((2000 + year % 400).cast(pl.String) + part("day")).str.to_date("%Y-%m-%d", strict=False)
    days = twin.cast(pl.Int64) + (year // 400 - 5) * _DAYS_IN_400_YEARS
    zone = _clock_microseconds(part("zone").fill_null("00") + ":00")
    offset = pl.when(part("zone_sign") == "-").then(-zone).otherwise(zone)
    return days, _clock_microseconds(part("clock").fill_null("00:00")) - offset


def _clock_microseconds(text: pl.Expr) -> pl.Expr:
    part = text.str.extract_groups(f"^{_CLOCK}$").struct.field
    hour, minute, second, fraction = (
        digits.cast(pl.Int64, strict=False)
        for digits in (part("hour"), part("minute"), part("second"), part("fraction").str.pad_end(6, "0"))
    )
    return ((hour * 60 + minute) * 60 + second.fill_null(0)) * 1_000_000 + fraction.fill_null(0)


def _lists(text: pl.Series, kind: pa.LargeListType) -> pa.Array:
    """Refuses an array with other dimensions than `kind`, and one with bounds, such as `[0:1]={a,b}`."""
    depth = _depth(kind)
    _refuse(~text.str.contains(rf"^(?:\{{\}}$|\{{{{{depth}}}[^{{])"))
    element = rf'{_QUOTED}|[^{{}}",]+'
    for _ in range(depth - 1):
        element = rf"\{{(?:{element}|,)*\}}"
    tokens = text.str.strip_prefix("{").str.extract_all(f"(?s){element}").to_arrow()
    elements = pl.Series(tokens.values, dtype=pl.String)
    try:
        values = decode(_unquote(elements) if depth == 1 else elements, kind.value_type)
    except Unfit as unfit:
        raise Unfit(pc.list_parent_indices(tokens)[unfit.index].as_py()) from None
    return pa.LargeListArray.from_arrays(tokens.offsets, values, type=kind, mask=tokens.is_null())


def _depth(kind: pa.DataType) -> int:
    return 1 + _depth(kind.value_type) if pa.types.is_large_list(kind) else 0


def _unquote(tokens: pl.Series) -> pl.Series:
    bare = tokens.set(tokens == "NULL", None).str.strip_prefix('"').str.strip_suffix('"')
    return bare.str.replace_many(["\\\\", '\\"'], ["\\", '"'])
