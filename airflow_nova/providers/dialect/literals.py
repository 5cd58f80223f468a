"""Literals, with the types that Trino gives them."""

import re
from decimal import Decimal

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.types import (
    BIGINT,
    DOUBLE,
    INTEGER,
    MAX_DIGITS,
    Type,
    decimal_of,
    varchar,
)
from airflow_nova.providers.dialect.values import Value, quote, typed

_MONTHS = {"YEAR": 12, "MONTH": 1}
_MILLISECONDS = {"DAY": 86_400_000, "HOUR": 3_600_000, "MINUTE": 60_000, "SECOND": 1000}


def string(text: str) -> Value:
    if re.search("[\ud800-\udfff]", text):
        raise SqlError("A string holds half of a surrogate pair, which is not a character.")
    return Value(quote(text), varchar(len(text)), text)


def number(text: str) -> Value:
    if not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text, re.ASCII) or len(text) > 1000:
        raise SqlError(f"{text[:40]} is not a number.")
    if "e" in text.lower():
        return typed(f"'{float(text)!r}'", DOUBLE, float(text))
    if "." in text:
        kind = decimal_of(Decimal(text))
        if kind.digits > MAX_DIGITS:
            raise SqlError(f"{text} has more than {MAX_DIGITS} digits; write it as a double, ending in E0.")
        return typed(f"'{text}'", kind, Decimal(text))
    whole = int(text)
    if not -(2**63) <= whole < 2**63:
        raise SqlError(f"{text} does not fit in a bigint; write DECIMAL '{text}'.")
    return typed(str(whole), INTEGER if -(2**31) <= whole < 2**31 else BIGINT, whole)


def binary(node: exp.HexString) -> Value:
    if not re.fullmatch(r"([0-9a-fA-F]{2})*", node.name):
        raise SqlError("A binary literal has two hexadecimal digits for each byte.")
    return Value(f"unhex('{node.name}')", Type("varbinary"))


def unicode_string(node: exp.UnicodeString) -> Value:
    def character(escape: re.Match[str]) -> str:
        if escape[1] == "\\":
            return "\\"
        if not escape[1] or int(escape[1], 16) > 0x10FFFF:
            raise SqlError(r"In a U&'' string, write a character as \00E9 or \+01F600.")
        return chr(int(escape[1], 16))

    allow_only(node, "this")
    return string(re.sub(r"\\(\\|[0-9a-fA-F]{4}|\+[0-9a-fA-F]{6}|)", character, node.name))


def interval(node: exp.Interval) -> Value:
    unit = node.args["unit"]
    first, last = (
        (unit.this.name, unit.expression.name) if isinstance(unit, exp.IntervalSpan) else (unit.name,) * 2
    )
    sizes = _MONTHS if first in _MONTHS else _MILLISECONDS
    names = list(sizes)
    if last not in names[names.index(first) :]:
        raise SqlError(f"An interval cannot run from {first} to {last}.")
    fields = names[names.index(first) : names.index(last) + 1]
    separators = {"MONTH": "-", "HOUR": " ", "MINUTE": ":", "SECOND": ":"}
    pattern = r"(\d{1,9}(?:\.\d{1,3})?)" if last == "SECOND" else r"(\d{1,9})"
    for field in reversed(fields[1:]):
        pattern = rf"(\d{{1,9}})(?:{separators[field]}{pattern})?"
    if not (parts := re.fullmatch(f"(-?){pattern}", node.name, re.ASCII)):
        raise RefusedError(spelling(node))
    sign, *amounts = parts.groups("0")
    total = int(
        sum(Decimal(sign + amount) * sizes[field] for amount, field in zip(amounts, fields, strict=True))
    )
    if sizes is _MONTHS:
        return Value(f"to_months({total})", Type("months"), total)
    return Value(f"to_microseconds({total * 1000})", Type("days"), total)
