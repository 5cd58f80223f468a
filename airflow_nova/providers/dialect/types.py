"""Trino's types: their names, their DuckDB counterparts, and which one two of them have in common."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.resources.names import quote_identifier
from airflow_nova.resources.statements.grammar import precision_and_scale

MAX_DIGITS = 38
MAX_LENGTH = 2**31 - 1
INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "integer": 10, "bigint": 19}
FLOATS = ("real", "double")
NUMBERS = (*INTEGER_DIGITS, "decimal", *FLOATS)
DATETIMES = ("date", "timestamp", "timestamptz")

_SPELLED = {
    "timestamptz": "timestamp with time zone",
    "days": "interval day to second",
    "months": "interval year to month",
}
_NAMES = {"int": "integer", "double precision": "double"} | {long: short for short, long in _SPELLED.items()}
_IN_DUCKDB = {
    **{name: name.upper() for name in (*NUMBERS, *DATETIMES, "boolean", "varchar", "time", "uuid")},
    "unknown": '"NULL"',
    "varbinary": "BLOB",
    "json": "VARCHAR",
    "days": "INTERVAL",
    "months": "INTERVAL",
}
_DEFAULT_SIZES = {"decimal": MAX_DIGITS, "time": 3, "timestamp": 3, "timestamptz": 3}
_TOKEN = re.compile(r'"(?:[^"]|"")*"|\w+|\S')


@dataclass(frozen=True)
class Type:
    name: str
    """Trino's, except for the three in `_SPELLED`."""
    size: int | None = None
    """A length or a precision."""
    scale: int = 0
    parts: tuple[Type, ...] = ()
    labels: tuple[str | None, ...] = ()
    """The names of a row's fields."""
    zone: str | None = "UTC"
    """Trino keeps a zone in each value and DuckDB does not, so it is tracked here. None when it varies."""

    def __str__(self) -> str:
        if self.name == "row":
            fields = zip(self.labels, self.parts, strict=True)
            return (
                f"row({', '.join(f'{_label(name)} {part}' if name else str(part) for name, part in fields)})"
            )
        if self.parts:
            return f"{self.name}({', '.join(map(str, self.parts))})"
        if self.size is None:
            return _SPELLED.get(self.name, self.name)
        if self.name == "decimal":
            return f"decimal({self.size},{self.scale})"
        return (
            f"timestamp({self.size}) with time zone"
            if self.name == "timestamptz"
            else f"{self.name}({self.size})"
        )

    @property
    def digits(self) -> int:
        return INTEGER_DIGITS.get(self.name) or self.size or 0

    @property
    def duckdb(self) -> str:
        match self.name:
            case "decimal":
                return f"DECIMAL({self.size},{self.scale})"
            case "array":
                return f"{self.parts[0].duckdb}[]"
            case "map":
                return f"MAP({self.parts[0].duckdb}, {self.parts[1].duckdb})"
            case "row":
                fields = zip(self.field_names, self.parts, strict=True)
                return f"STRUCT({', '.join(f'{name} {part.duckdb}' for name, part in fields)})"
        return _IN_DUCKDB[self.name]

    @property
    def field_names(self) -> list[str]:
        """As DuckDB identifiers; there, every field needs a name."""
        return [quote_name(label or f"field{i}") for i, label in enumerate(self.labels)]

    def walk(self) -> Iterator[Type]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def holds(self, *names: str) -> bool:
        return any(inner.name in names for inner in self.walk())


UNKNOWN, BOOLEAN, INTEGER, BIGINT, DOUBLE, VARCHAR = map(
    Type, ("unknown", "boolean", "integer", "bigint", "double", "varchar")
)


def quote_name(name: str) -> str:
    if not name or "\0" in name:
        raise SqlError("A name cannot be empty or hold a NUL character.")
    return quote_identifier(name)


def _label(name: str) -> str:
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) else quote_name(name)


def decimal(digits: int, scale: int) -> Type:
    return Type("decimal", min(MAX_DIGITS, digits), scale)


def decimal_of(number: Decimal) -> Type:
    return Type("decimal", *precision_and_scale(number))


def varchar(length: int | None) -> Type:
    return VARCHAR if length is None or length >= MAX_LENGTH else Type("varchar", length)


def array(element: Type) -> Type:
    return Type("array", parts=(element,))


def row(parts: Iterable[Type]) -> Type:
    parts = tuple(parts)
    return Type("row", parts=parts, labels=(None,) * len(parts))


@lru_cache(maxsize=2048)
def read_pattern(text: str) -> Type:
    """A type just as written: unchecked, and with no size unless it has one."""
    return _read(deque([*_TOKEN.findall(text), ")"]))


def _read(tokens: deque[str]) -> Type:
    words: list[str] = []
    sizes: list[int] = []
    parts: list[Type] = []
    labels: list[str | None] = []
    while tokens[0] not in (",", ")"):
        if tokens[0] != "(":
            words.append(tokens.popleft())
            continue
        while tokens.popleft() != ")":
            if words == ["row"] or words == ["ROW"]:
                labels.append(_read_label(tokens))
            if tokens[0].isdigit():
                sizes.append(int(tokens.popleft()))
            else:
                parts.append(_read(tokens))
    name = " ".join(words)
    name = name if len(name) == 1 else name.lower()  # One capital letter is a type variable.
    size, scale, *_ = [*sizes, 0] if sizes else [None, 0]
    return Type(_NAMES.get(name, name), size, scale or 0, tuple(parts), tuple(labels))


def _read_label(tokens: deque[str]) -> str | None:
    if tokens[1] in ("(", ",", ")") or tokens[1].lower() in ("with", "precision", "day", "year"):
        return None
    label = tokens.popleft().lower()
    return label[1:-1].replace('""', '"') if label[0] == '"' else label


@lru_cache(maxsize=2048)
def parse_type(text: str) -> Type:
    return _complete(read_pattern(text))


def _complete(written: Type) -> Type:
    size = _DEFAULT_SIZES.get(written.name) if written.size is None else written.size
    result = replace(written, size=size, parts=tuple(map(_complete, written.parts)))
    match result.name, len(result.parts):
        case ("array", 1) | ("map", 2):
            known = True
        case "row", fields:
            known = 0 < fields == len(set(result.field_names))
        case "decimal", 0:
            known = 0 < result.digits <= MAX_DIGITS and result.scale <= result.digits
        case "time" | "timestamp" | "timestamptz", 0:
            known = result.digits <= 6 and not result.scale
        case "varchar", 0 if not written.scale:
            return varchar(size)
        case name, parts:
            known = name in _IN_DUCKDB and not parts and size is None
    if not known:
        raise RefusedError(f"the type {result}")
    return result


def supertype(left: Type, right: Type) -> Type | None:
    """The type that Trino converts both to without a CAST."""
    if left == right or right == UNKNOWN:
        return left
    if left == UNKNOWN:
        return right
    if left.name in NUMBERS and right.name in NUMBERS:
        wider = max(left, right, key=lambda number: NUMBERS.index(number.name))
        if wider.name != "decimal":
            return wider
        scale = max(left.scale, right.scale)
        return decimal(max(left.digits - left.scale, right.digits - right.scale) + scale, scale)
    if left.name in DATETIMES and right.name in DATETIMES:
        name = max(left.name, right.name, key=DATETIMES.index)
        return Type(name, max(left.digits, right.digits), zone=left.zone if left.zone == right.zone else None)
    if left.name != right.name or len(left.parts) != len(right.parts):
        return None
    if not left.parts:
        return Type(left.name, None if None in (left.size, right.size) else max(left.digits, right.digits))
    parts = tuple(filter(None, map(supertype, left.parts, right.parts)))
    labels = tuple(a if a == b else None for a, b in zip(left.labels, right.labels, strict=True))
    return Type(left.name, parts=parts, labels=labels) if len(parts) == len(left.parts) else None


def common_type(types: Iterable[Type], where: str) -> Type:
    result = UNKNOWN
    for other in types:
        if not (merged := supertype(result, other)):
            raise SqlError(f"{where} cannot mix {result} and {other}; CAST one to the other's type.")
        result = merged
    return result
