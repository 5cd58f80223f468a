"""Dates to and from text, in MySQL's formats, Joda's patterns and ISO 8601."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from airflow_nova.providers.dialect.casts import cast
from airflow_nova.providers.dialect.clocks import instant, wall_clock
from airflow_nova.providers.dialect.functions.signatures import Table
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.text_casts import CLOCK_MICROS, MATCHED_DAY, OFFSET, OFFSET_MICROS
from airflow_nova.providers.dialect.types import VARCHAR, Type, varchar
from airflow_nova.providers.dialect.values import (
    Value,
    constant_of,
    failing,
    fill,
    let,
    quote,
    refusing,
    typed,
)


class Piece(NamedTuple):
    """Literal text, or one field of a date."""

    strftime: str
    reads: str | None = None
    """A pattern for its text. None if it can only be written."""
    group: str = ""


_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_SHORT_MONTHS = [month[:3] for month in _MONTHS]
_MONTH_NAME = "|".join(f"{month.title()}|{month}|{month.upper()}" for month in _MONTHS + _SHORT_MONTHS)
_TWO = r"\d\d?"

_MYSQL = {
    "%Y": Piece("%Y", r"\d{1,4}", "y"),
    "%y": Piece("%y", r"\d\d", "short"),
    "%m": Piece("%m", _TWO, "m"),
    "%c": Piece("%-m", _TWO, "m"),
    "%b": Piece("%b", _MONTH_NAME, "name"),
    "%M": Piece("%B", _MONTH_NAME, "name"),
    "%d": Piece("%d", _TWO, "d"),
    "%e": Piece("%-d", _TWO, "d"),
    "%H": Piece("%H", _TWO, "h"),
    "%k": Piece("%-H", _TWO, "h"),
    "%h": Piece("%I", _TWO, "twelve"),
    "%I": Piece("%I", _TWO, "twelve"),
    "%l": Piece("%-I", _TWO, "twelve"),
    "%p": Piece("%p", "AM|PM|am|pm", "half"),
    "%i": Piece("%M", _TWO, "n"),
    "%s": Piece("%S", _TWO, "s"),
    "%S": Piece("%S", _TWO, "s"),
    "%f": Piece("%g000", r"\d{1,9}", "f"),
    "%a": Piece("%a"),
    "%W": Piece("%A"),
    "%j": Piece("%j"),
    "%v": Piece("%V"),
    "%x": Piece("%G"),
    "%%": Piece("%%", "%"),
}
_MYSQL_SHORTHANDS = {"%T": "%H:%i:%s", "%r": "%h:%i:%s %p"}
_JODA = {
    "MM": _MYSQL["%m"],
    "M": _MYSQL["%c"],
    "MMM": _MYSQL["%b"],
    "MMMM": _MYSQL["%M"],
    "dd": _MYSQL["%d"],
    "d": _MYSQL["%e"],
    "HH": _MYSQL["%H"],
    "H": _MYSQL["%k"],
    "hh": _MYSQL["%h"],
    "h": _MYSQL["%l"],
    "a": _MYSQL["%p"],
    "mm": _MYSQL["%i"],
    "ss": _MYSQL["%s"],
    "E": _MYSQL["%a"],
    "EEE": _MYSQL["%a"],
    "EEEE": _MYSQL["%W"],
    "DDD": _MYSQL["%j"],
    "ww": _MYSQL["%v"],
    "xxxx": _MYSQL["%x"],
    "yyyy": _MYSQL["%Y"],
    "YYYY": _MYSQL["%Y"],
    "yy": Piece("%y"),
    "m": Piece("%-M", _TWO, "n"),
    "s": Piece("%-S", _TWO, "s"),
    "SSS": Piece("%g", r"\d{1,3}", "f"),
    "e": Piece("%u"),
}


def _text(literal: str) -> Piece:
    return Piece(
        literal.replace("%", "%%"), "".join(rf"(?i:\x{{{ord(character):x}}})" for character in literal)
    )


def _field(token: str, fields: Mapping[str, Piece]) -> Piece:
    if token not in fields:
        raise RefusedError(f"{token} in a date format")
    return fields[token]


def _mysql_pieces(format: Value) -> list[Piece]:
    text = re.sub(
        "%.", lambda token: _MYSQL_SHORTHANDS.get(token[0], token[0]), constant_of(format, "a date format")
    )
    return [
        _field(token, _MYSQL) if token[0] == "%" else _text(token) for token in re.findall("%.?|[^%]+", text)
    ]


def _joda_pieces(pattern: Value) -> list[Piece]:
    tokens = re.finditer(
        r"'([^']+)'(?!')|([^A-Za-z']+)|([A-Za-z'])\3*", constant_of(pattern, "a date format")
    )
    return [_field(token[0], _JODA) if token[3] else _text(token[1] or token[2]) for token in tokens]


def _written(moment: Value, pieces: list[Piece]) -> Value:
    local = wall_clock(moment)
    if local.type.digits > 3:
        local = cast(local, Type("timestamp", 3))
    if not pieces:
        raise RefusedError("an empty date format")
    template = refusing(
        "strftime($0, $1)", "year($0) NOT BETWEEN 1 AND 9999", "formatting years outside 1 to 9999"
    )
    return typed(fill(template, local, quote("".join(piece.strftime for piece in pieces))), VARCHAR)


def _read(text: Value, format: Value, pieces: list[Piece]) -> Value:
    groups = [piece.group for piece in pieces if piece.group]
    doubled = any(
        {a, b} <= set(groups) for a, b in (("y", "short"), ("m", "name"), ("h", "twelve"), ("h", "half"))
    )
    if (
        not groups
        or doubled
        or len(set(groups)) < len(groups)
        or any(piece.reads is None for piece in pieces)
    ):
        raise RefusedError(f"reading dates in the format '{format.constant}'")
    pattern = "".join(f"({piece.reads})" if piece.group else str(piece.reads) for piece in pieces)

    def number(group: str, default: int) -> str:
        return f"CAST(@p.{group} AS BIGINT)" if group in groups else str(default)

    year = f"1970 + ({number('short', 0)} + 30) % 100" if "short" in groups else number("y", 1970)
    month = f"list_position({_SHORT_MONTHS}, lower(@p.name[:3]))" if "name" in groups else number("m", 1)
    hour = f"{number('h', 0)} + {number('twelve', 12)} % 12" + (
        " + 12 * CAST(upper(@p.half) = 'PM' AS INTEGER)" if "half" in groups else ""
    )
    millis = "CAST(rpad(@p.f, 3, '0') AS BIGINT)" if "f" in groups else "0"
    seconds = f"(({hour}) * 60 + {number('n', 0)}) * 60 + {number('s', 0)}"
    moment = (
        f"make_date({year}, {month}, {number('d', 1)}) + to_milliseconds(CAST({seconds} AS BIGINT) "
        f"* 1000 + {millis})"
    )
    invalid = (
        f"{number('h', 0)} > 23 OR {number('twelve', 1)} NOT BETWEEN 1 AND 12"
        f" OR {number('n', 0)} > 59 OR {number('s', 0)} > 59"
    )
    message = "'{}' is not a date in the format '{}'."
    template = let(failing(moment, invalid, message, "$0", "$2"), p=f"regexp_extract($0, $1, {groups})")
    # Joda takes as many digits as it can and never gives one back, so only full fields may touch.
    mismatch = failing("NULL", "$0 IS NOT NULL", message, "$0", "$2")
    mismatch = refusing(mismatch, r"regexp_matches($0, $3)", "reading a year with a sign or over four digits")
    wide = pattern.replace(r"(\d{1,4})", r"([+-]?\d+)").replace(r"(\d\d)", r"([+-]?\d+)")
    full = re.sub(r"\\d\{1,4\}(?=\)\(\\d)", r"\\d{4}", pattern).replace(r"\d\d?)(\d", r"\d\d)(\d")
    template = f"CASE WHEN regexp_full_match($0, $1) THEN {template} ELSE {mismatch} END"
    touching = r")(\d" in pattern
    sql = fill(template, text, quote(f"^{full}$"), format.sql, quote(r"^[+-]" if touching else f"^{wide}$"))
    return typed(sql, Type("timestamp", 3))


def _to_iso8601(moment: Value) -> Value:
    local = wall_clock(moment)
    text, digits = f"replace({cast(local, VARCHAR).sql}, ' ', 'T')", moment.type.digits
    if moment.type.name == "date":
        return typed(
            _written(moment, [_MYSQL["%Y"], _text("-"), _MYSQL["%m"], _text("-"), _MYSQL["%d"]]).sql,
            varchar(16),
        )
    if moment.type.name == "timestamp":
        return typed(text, varchar(22 + digits + (digits > 0)))
    zone = let(
        "CASE WHEN @minutes = 0 THEN 'Z' WHEN @minutes <> 0"
        " THEN printf('%s%02d:%02d', CASE WHEN @minutes < 0 THEN '-'"
        " ELSE '+' END, abs(@minutes) // 60, abs(@minutes) % 60) END",
        minutes="(epoch_us($0) - epoch_us($1)) // 60000000",
    )
    return typed(f"{text} || {fill(zone, local, moment)}", varchar(28 + digits + (digits > 0)))


def _from_iso8601(pattern: str, groups: str, result: str) -> str:
    """ISO 8601 has many more forms, such as week dates; text that may be one of them is refused."""
    read = let(result, p=f"regexp_extract($0, '^{pattern}$', {list(groups)})", day=MATCHED_DAY)
    mismatch = failing("NULL", "$0 IS NOT NULL", "'{}' is not in the form of ISO 8601.", "$0")
    mismatch = refusing(
        mismatch, r"regexp_full_match($0, '(?i)[\dT+-][\dTWZ:.,+-]*')", "this form of ISO 8601"
    )
    return f"CASE WHEN regexp_full_match($0, '{pattern}') THEN {read} ELSE {mismatch} END"


_ISO_DATE = r"(\d{4})-(\d\d)-(\d\d)"
_ISO_TIMESTAMP = rf"{_ISO_DATE}(?:T([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{{1,9}}))?)?(Z|{OFFSET})?)?"
_ISO_MICROS = f"epoch_us(@day) + {CLOCK_MICROS} + CAST(rpad(@p.f, 3, '0') AS BIGINT) * 1000"


def _from_iso8601_timestamp(text: Value) -> Value:
    moment, local = (
        fill(_from_iso8601(_ISO_TIMESTAMP, "ymdhnsfz", result), text)
        for result in (f"make_timestamptz({_ISO_MICROS} - {OFFSET_MICROS})", f"make_timestamp({_ISO_MICROS})")
    )
    return typed(moment, Type("timestamptz", 3, zone=None))._replace(wall_clock=local)


FUNCTIONS: Table = {
    "date_format(datetime, varchar)": lambda moment, format: _written(moment, _mysql_pieces(format)),
    "format_datetime(datetime, varchar)": lambda moment, pattern: _written(moment, _joda_pieces(pattern)),
    "date_parse(varchar, varchar)": lambda text, format: _read(text, format, _mysql_pieces(format)),
    "parse_datetime(varchar, varchar)": lambda text, pattern: instant(
        _read(text, pattern, _joda_pieces(pattern)), "UTC"
    ),
    "to_iso8601(datetime)": _to_iso8601,
    "from_iso8601_date(varchar) -> date": _from_iso8601(_ISO_DATE, "ymd", "@day"),
    "from_iso8601_timestamp(varchar)": _from_iso8601_timestamp,
}
