"""The attributes of a caller, which policies name as `${caller.NAME}`."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import NOT_TEXT

Scalar = str | int | float | bool
Attribute = Scalar | list[Scalar]
Attributes = dict[str, Attribute]

BUILT_IN = ("user", "email", "groups")
ATTRIBUTE_NAME = "[A-Za-z_][A-Za-z0-9_]{0,63}"
_MOST_ATTRIBUTES = 100
_MOST_VALUES = 10_000
_LONGEST_TEXT = 1000


def checked_attributes(given: Mapping[str, Any]) -> Attributes:
    """Their names are in lower case, as policies ignore it."""
    if len(given) > _MOST_ATTRIBUTES:
        raise ConfigError(f"attributes: give at most {_MOST_ATTRIBUTES}")
    for name, value in given.items():
        if problem := _problem(name, value):
            raise ConfigError(f"attributes: {name[:80]!r} {problem}")
    if len(attributes := {name.lower(): value for name, value in given.items()}) < len(given):
        raise ConfigError("attributes: two names differ only in case; keep one")
    return attributes


def usable_attributes(given: Mapping[str, Any]) -> Attributes:
    """Of a provider's answer, which may hold other things too."""
    return checked_attributes({name: value for name, value in given.items() if not _problem(name, value)})


def merged_attributes(sources: Iterable[Mapping[str, Attribute]]) -> Attributes:
    """An attribute that several give has all their values."""
    values: dict[str, list[Attribute]] = defaultdict(list)
    for source in sources:
        for name, value in source.items():
            values[name] += [] if value in values[name] else [value]
    return {
        name: given[0] if len(given) == 1 else [item for each in given for item in as_list(each)]
        for name, given in values.items()
    }


def as_list(value: Attribute) -> list[Scalar]:
    return value if isinstance(value, list) else [value]


def _problem(name: str, value: Any) -> str | None:
    if not re.fullmatch(ATTRIBUTE_NAME, name):
        return "is not a name; use up to 64 letters, digits and underscores, first no digit"
    if name.lower() in BUILT_IN:
        return "comes from the account; choose another name"
    if len(values := as_list(value)) > _MOST_VALUES or not all(map(_is_scalar, values)):
        return (
            f"must be a number, true or false, a text of up to {_LONGEST_TEXT:,} characters with no NUL, "
            f"or a list of up to {_MOST_VALUES:,} of those"
        )
    return None


def _is_scalar(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= _LONGEST_TEXT and not NOT_TEXT.search(value)
    return abs(value) < 2**63 if isinstance(value, int) else isinstance(value, float) and math.isfinite(value)
