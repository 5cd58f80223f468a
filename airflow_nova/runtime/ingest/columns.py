"""Compares a source's columns with those that its table was loaded with."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.names import snake_case

if TYPE_CHECKING:
    import pyarrow as pa

_DECIMAL = re.compile(r"decimal128\((\d+), (\d+)\)")
_WIDENINGS = {("int32", "int64"), ("float", "double")}


def column_types(schema: pa.Schema) -> dict[str, str]:
    """Spelt alike for Arrow types that differ only in how they lie in memory."""
    return {field.name: re.sub(r"large_|\b(item|element): ", "", str(field.type)) for field in schema}


@dataclass(frozen=True)
class Drift:
    added: list[str]
    widened: list[str]
    retyped: list[str]
    """To a type that neither holds the old one's values nor fits within it."""
    excluded: list[str]
    """Loaded before, and now in `exclude`."""
    missing: list[str]
    """Gone from the source, and not in `dropped`."""

    @classmethod
    def between(cls, saved: Mapping[str, str], found: Mapping[str, str], options: TableOptions) -> Drift:
        """A type is empty where it is not known."""
        excluded, dropped = ({*map(snake_case, names or ())} for names in (options.exclude, options.dropped))
        gone = [name for name in saved if name not in found and name not in dropped]
        changed = {
            name: (saved[name], new)
            for name, new in found.items()
            if new and saved.get(name, "") not in ("", new)
        }
        return cls(
            added=[name for name, kind in found.items() if kind and name not in saved],
            widened=[name for name, (old, new) in changed.items() if _widens(old, new)],
            retyped=[
                name for name, (old, new) in changed.items() if not (_widens(old, new) or _widens(new, old))
            ],
            excluded=[name for name in gone if name in excluded],
            missing=[name for name in gone if name not in excluded],
        )

    @property
    def changed(self) -> list[str]:
        return [*self.added, *self.widened, *self.retyped, *self.excluded, *self.missing]


def _widens(old: str, new: str) -> bool:
    before, after = _DECIMAL.fullmatch(old), _DECIMAL.fullmatch(new)
    if before and after:
        return before[2] == after[2] and int(before[1]) < int(after[1])
    return (old, new) in _WIDENINGS
