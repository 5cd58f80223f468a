"""The LIKE of SHOW statements."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from airflow_nova.providers.engine import Answer, text_rows

_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def listing(title: str, names: Iterable[str], like: str | None) -> Answer:
    return text_rows([title], [[name] for name in matching_like(like, names)])


def matching_like(pattern: str | None, names: Iterable[str]) -> list[str]:
    glob = "*" if pattern is None else pattern.translate(_AS_GLOB)
    return sorted(name for name in names if fnmatchcase(name, glob))
