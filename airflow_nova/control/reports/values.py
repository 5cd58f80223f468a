"""A parameter's value: read exactly as its type, and written as one SQL literal."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Context, Decimal, Inexact, InvalidOperation
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.ingest import DECIMAL_TYPE
from airflow_nova.resources.names import quote_text
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe.registered import QueryParameter

Given = str | bool | int | float | None
_MOST_CHARACTERS = 10_000
_INTEGER_BITS = {"integer": 31, "bigint": 63}
_LARGEST_REAL = 3.4028235e38
_FINER_THAN_MICROSECONDS = re.compile(r"[.,]\d{6}0*[1-9]")
_EXAMPLES = {
    "varchar": f"text of up to {_MOST_CHARACTERS:,} characters, with no NUL",
    "boolean": "true or false",
    "integer": "a whole number that fits 32 bits",
    "bigint": "a whole number that fits 64 bits",
    "date": "a date such as 2025-03-31",
    "time": "a time such as 14:30:00",
    "timestamp": "a moment with no zone, such as 2025-03-31T14:30:00",
    "timestamp with time zone": "a moment with its offset, such as 2025-03-31T14:30:00Z",
}


def read_values(params: Mapping[str, QueryParameter], given: Mapping[str, Given]) -> dict[str, Any]:
    for name in sorted(given.keys() - params.keys()):
        raise ConfigError(f"params: there is no parameter {name[:80]!r}; {closest(name[:80], params)}")
    values = {}
    for name, param in params.items():
        value = param.default if given.get(name) is None else given[name]
        if value is None and not param.optional:
            raise ConfigError(f"params.{name}: this parameter is required; give {_example(param.type)}")
        try:
            values[name] = None if value is None else read_value(value, param.type)
        except ConfigError as error:
            raise ConfigError(f"params.{name}: {error}") from None
    return values


def read_value(given: Given, kind: str) -> Any:
    # By way of text, which is all that an address or a bundle's file can hold.
    text = str(given).lower() if isinstance(given, bool) else str(given)
    try:
        if len(text) <= _MOST_CHARACTERS and "\0" not in text and (value := _read(text, kind)) is not None:
            return value
    except (ValueError, ArithmeticError):
        pass
    raise ConfigError(f"found {text[:80]!r}; give {_example(kind)}")


def literal(value: Any, kind: str) -> str:
    text = "NULL" if value is None else quote_text(_spelt(value))
    # A bare `timestamp` keeps only milliseconds.
    return f"CAST({text} AS {re.sub(r'^time(stamp)?', lambda word: word[0] + '(6)', kind)})"


def _read(text: str, kind: str) -> Any:
    """None if it does not fit."""
    if decimal := DECIMAL_TYPE.fullmatch(kind):
        exact = Context(prec=int(decimal[1]), traps=[Inexact, InvalidOperation])
        amount = Decimal(text).quantize(Decimal(1).scaleb(-int(decimal[2])), context=exact)
        return amount if amount.is_finite() else None
    match kind:
        case "varchar":
            return text
        case "boolean":
            return {"true": True, "false": False}.get(text.lower())
        case "integer" | "bigint":
            bound = 2 ** _INTEGER_BITS[kind]
            return int(text) if -bound <= int(text) < bound else None
        case "real" | "double":
            number = float(text)
            return number if abs(number) < (_LARGEST_REAL if kind == "real" else math.inf) else None
        case "date":
            return date.fromisoformat(text)
    moment = time.fromisoformat(text) if kind == "time" else datetime.fromisoformat(text)
    if _FINER_THAN_MICROSECONDS.search(text) or bool(moment.tzinfo) != kind.endswith("zone"):
        return None
    return moment.astimezone(UTC) if isinstance(moment, datetime) and moment.tzinfo else moment


def _spelt(value: Any) -> str:
    match value:
        case Decimal():
            return f"{value:f}"
        case datetime() if value.tzinfo:
            return f"{value.replace(tzinfo=None)} UTC"
    return str(value)


def _example(kind: str) -> str:
    return _EXAMPLES.get(kind, f"a number that fits a {kind}")
