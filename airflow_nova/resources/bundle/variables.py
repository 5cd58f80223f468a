"""Fills `${var.*}` into a pipeline file's values."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from airflow_nova.resources.bundle.report import SourceFile
from airflow_nova.resources.placeholders import PLACEHOLDER, fill_sql, fill_text
from airflow_nova.resources.problems import KeyPath

_PREFIX = "var."
_SQL_KEYS = ("sql", "where")
_GOVERNANCE_SQL_KEYS = (*_SQL_KEYS, "rowFilter", "expression", "valid", "value", "query")


def user_slug(user: str, separator: str) -> str:
    return re.sub(r"[^a-z0-9]+", separator, user.lower()).strip(separator) or "user"


def _is_sql(kind: object, path: KeyPath) -> bool:
    if kind in ("Project", "Policy"):
        return path[-1] in _GOVERNANCE_SQL_KEYS or (path[-2:-1] == ("columns",) and isinstance(path[-1], str))
    return path[-1] in _SQL_KEYS and "params" not in path


class Variables:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = {_PREFIX + name: value for name, value in values.items()}
        self.used: set[str] = set()

    def fill(self, data: Any, source: SourceFile, path: KeyPath = ()) -> Any:
        match data:
            case dict():
                return {
                    self.fill_one(key, source, (*path, key), is_sql=False): self.fill(
                        value, source, (*path, key)
                    )
                    for key, value in data.items()
                }
            case list():
                return [self.fill(item, source, (*path, index)) for index, item in enumerate(data)]
            case str():
                return self.fill_one(data, source, path, _is_sql(source.document.data.get("kind"), path))
        return data

    def fill_one(self, text: str, source: SourceFile, path: KeyPath, is_sql: bool) -> str:
        self.used.update(name.removeprefix(_PREFIX) for name in PLACEHOLDER.findall(text))
        with source.at(*path):
            return (fill_sql if is_sql else fill_text)(text, self._values, _PREFIX)
        # Reported already. A stand-in keeps the later checks from reporting it again.
        return PLACEHOLDER.sub(lambda match: "x" if match[1].startswith(_PREFIX) else match[0], text)
