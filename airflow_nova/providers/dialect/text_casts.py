"""Templates that read and write values as text. DuckDB's own casts accept more and print differently."""

from typing import NamedTuple

from airflow_nova.providers.dialect.types import INTEGER_DIGITS, Type
from airflow_nova.providers.dialect.values import failing, let, refusing

_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_CLOCK = r"([01]?\d|2[0-3]):([0-5]?\d)(?::([0-5]?\d)(?:\.(\d{1,12}))?)?"
OFFSET = r"[+-](?:0\d|1[0-4])(?::?[0-5]\d)?"
LOCAL_TIMESTAMP = rf"\s*([+-]?\d{{4,}})-(\d\d?)-(\d\d?)(?: {_CLOCK})?\s*"

MATCHED_DAY = "make_date(CAST(@p.y AS INTEGER), CAST(@p.m AS INTEGER), CAST(@p.d AS INTEGER))"
"""The date in the groups `y`, `m` and `d` of a match `@p`."""
CLOCK_MICROS = (
    "(coalesce(TRY_CAST(@p.h AS BIGINT), 0) * 3600 + coalesce(TRY_CAST(@p.n AS BIGINT), 0) * 60"
    " + coalesce(TRY_CAST(@p.s AS BIGINT), 0)) * 1000000"
)
"""Whole seconds of the groups `h`, `n` and `s` of a match `@p`."""
OFFSET_MICROS = (
    "CASE WHEN @p.z[1] = '-' THEN -60000000"
    " ELSE 60000000 END * (coalesce(TRY_CAST(@p.z[2:3] AS BIGINT), 0) * 60"
    " + CASE WHEN length(@p.z) > 3 THEN CAST(right(@p.z, 2) AS BIGINT) ELSE 0 END)"
)
"""The offset from UTC in the group `z` of a match `@p`."""


class _Reader(NamedTuple):
    pattern: str
    template: str
    unsure: str = r"[^\P{Nd}0-9]"
    """Texts that do not match `pattern` but hold this may be valid in Java, and are refused."""


def from_text(target: Type) -> str | None:
    if target.name == "varbinary":
        return "encode($0)"
    if not (reader := _reader(target)):
        return None
    otherwise = refusing(
        failing("NULL", "$0 IS NOT NULL", f"Cannot cast '{{}}' to {target}.", "$0"),
        f"regexp_matches($0, '{reader.unsure}')",
        f"a CAST to {target} of text in this unusual form",
    )
    return f"CASE WHEN regexp_full_match($0, '{reader.pattern}') THEN {reader.template} ELSE {otherwise} END"


def if_readable(target: Type) -> str:
    """NULL for text that plainly cannot be cast. Catching an error for each such row is slow."""
    if not (reader := _reader(target)):
        return "$0"
    return f"CASE WHEN regexp_matches($0, '^(?:{reader.pattern})$|{reader.unsure}') THEN $0 END"


def _fraction(digits: int) -> str:
    return f"CAST(CAST('0.' || @p.f || '0' AS DECIMAL(7,{digits})) * 1000000 AS BIGINT)"


def _timestamp(target: Type, zones: str, result: str) -> _Reader:
    pattern = rf"{LOCAL_TIMESTAMP}({zones})?\s*"
    template = let(
        result,
        p=f"regexp_extract($0, '^{pattern}$', ['y', 'm', 'd', 'h', 'n', 's', 'f', 'z'])",
        local=f"epoch_us({MATCHED_DAY}) + {CLOCK_MICROS} + {_fraction(target.digits)}",
    )
    return _Reader(pattern, template, unsure=rf"^{LOCAL_TIMESTAMP}[A-Za-z]{{2}}[\w/+:-]*\s*$")


def _reader(target: Type) -> _Reader | None:
    match target.name:
        case name if name in INTEGER_DIGITS:
            return _Reader(r"[+-]?\d+", f"CAST($0 AS {target.duckdb})")
        case "decimal":
            return _Reader(_DECIMAL, f"CAST($0 AS {target.duckdb})")
        case "real" | "double":
            number = rf"CAST(regexp_extract($0, '[+-]?(NaN|Infinity)|{_DECIMAL}') AS {target.duckdb})"
            pattern = rf"[\x00- ]*([+-]?(NaN|Infinity)|{_DECIMAL}[dDfF]?)[\x00- ]*"
            return _Reader(pattern, number, unsure="0[xX].*[pP]")
        case "boolean":
            return _Reader("[tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|1|0", "CAST($0 AS BOOLEAN)")
        case "date":
            parts = r"([+-]?\d{1,7})-(\d\d?)-(\d\d?)"
            template = let(MATCHED_DAY, p=f"regexp_extract($0, '{parts}', ['y', 'm', 'd'])")
            return _Reader(rf"[\x00- ]*{parts}[\x00- ]*", template)
        case "time":
            micros = f"({CLOCK_MICROS} + {_fraction(target.digits)})"
            parts = f"regexp_extract($0, '{_CLOCK}', ['h', 'n', 's', 'f'])"
            return _Reader(_CLOCK, let(f"TIME '00:00' + to_microseconds({micros} % 86400000000)", p=parts))
        case "timestamp":
            return _timestamp(target, f"Z|UTC|{OFFSET}", "make_timestamp(@local)")
        case "timestamptz":
            return _timestamp(target, f"Z|UTC|{OFFSET}", f"make_timestamptz(@local - {OFFSET_MICROS})")
        case "uuid":
            pattern = "(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
            return _Reader(pattern, "CAST($0 AS UUID)", unsure=r"^(\w+-){4}\w+$")
    return None


def _scientific(shortest: str) -> str:
    """Trino casts 150 to 1.5E2. `shortest` is the absolute value in any notation."""
    return let(
        "CASE WHEN isnan($0) THEN 'NaN' ELSE CASE WHEN signbit($0) THEN '-' ELSE '' END"
        " || CASE WHEN isinf($0) THEN 'Infinity' WHEN $0 = 0 THEN '0E0'"
        " ELSE @digits[1] || '.' || coalesce(nullif(rtrim(@digits[2:], '0'), ''), '0') || 'E'"
        " || (coalesce(TRY_CAST(split_part(@text, 'e', 2) AS INTEGER), 0)"
        " + length(@digits) - length(split_part(@mantissa, '.', 2)) - 1) END END",
        text=shortest,
        mantissa="split_part(@text, 'e', 1)",
        digits="ltrim(replace(@mantissa, '.', ''), '0')",
    )


def clock_text(moment: str, digits: int) -> str:
    return f"left(strftime({moment}, '%H:%M:%S.%f'), {9 + digits if digits else 8})"


def within_common_era(template: str) -> str:
    return refusing(template, "year($0) < 1", "dates before the year 1 as text")


def to_text(source: Type) -> str | None:
    match source.name:
        case "decimal" if source.size == source.scale:
            return "replace(CAST($0 AS VARCHAR), '.', '0.')"
        case name if name in (*INTEGER_DIGITS, "decimal", "boolean", "uuid"):
            return "CAST($0 AS VARCHAR)"
        case "double":
            return _scientific("CAST(abs($0) AS VARCHAR)")
        case "real":
            return _scientific("printf('%.6e', CAST(abs($0) AS DOUBLE))")
        case "date":
            return within_common_era("CAST($0 AS VARCHAR)")
        case "time":
            return clock_text("DATE '2000-01-01' + $0", source.digits)
        case "timestamp":
            day = "CASE WHEN year($0) > 9999 THEN '+' ELSE '' END || CAST(CAST($0 AS DATE) AS VARCHAR)"
            return within_common_era(f"{day} || ' ' || {clock_text('$0', source.digits)}")
    return None
