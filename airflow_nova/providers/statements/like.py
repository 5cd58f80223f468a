"""The LIKE of SHOW statements."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def matching_like(pattern: str | None, names: Iterable[str]) -> list[str]:
    glob = "*" if pattern is None else pattern.translate(_AS_GLOB)
    return sorted(name for name in names if fnmatchcase(name, glob))
