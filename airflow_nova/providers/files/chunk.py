"""Rows as a reader finds them: text, before any type is decided."""

from dataclasses import dataclass, field
from enum import Flag, auto

import pyarrow as pa
import pyarrow.compute as pc


class Spelling(Flag):
    """What a format says of a column's text. With no flag, it is whatever a person typed."""

    FREE = 0
    MACHINE = auto()
    """Holds real numbers, which are written with a decimal point whatever the options say."""
    STRING = auto()
    """Holds JSON strings, which are not numbers or booleans however they look."""
    MARKED = auto()
    """Holds text cells such as 1,234, which cannot share a notation with real numbers."""


@dataclass(frozen=True)
class Fault:
    """A cell that fails the table, unless its column is excluded or declared to be `excused_by`."""

    column: str
    number: int
    problem: str
    excused_by: pa.DataType | None = None


@dataclass(frozen=True)
class Chunk:
    columns: dict[str, pa.Array]
    numbers: pa.Array
    """The line, row or record that each row came from."""
    spellings: dict[str, Spelling] = field(default_factory=dict)
    usual_mark: str | None = None
    """The decimal mark that the kind of file implies, for columns whose values allow both."""
    faults: list[Fault] = field(default_factory=list)


def matches(values: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def all_match(values: pa.Array, pattern: str) -> bool:
    return pc.all(matches(values, pattern), min_count=0).as_py()


def any_match(values: pa.Array, pattern: str) -> bool:
    return pc.any(matches(values, pattern), min_count=0).as_py()


def null_where(mask: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(mask, None, values) if mask.true_count else values


def without(null_values: list[str], values: pa.Array) -> pa.Array:
    if not null_values:
        return values
    return null_where(pc.is_in(pc.utf8_trim_whitespace(values), pa.array(null_values)), values)


def trimmed(values: pa.Array) -> pa.Array:
    """Without padding, and NULL where nothing is left: how text is seen as a number, date or boolean."""
    values = pc.utf8_trim_whitespace(values)
    return null_where(pc.equal(pc.binary_length(values), 0), values)


def shown(value: object) -> str:
    """A value for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "...")
