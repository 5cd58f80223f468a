"""The commonest rules are one call on a column. Arrow makes those sooner than a trip through DuckDB."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

Kernel = Callable[[pa.Array], pa.Array]
_TEXT = r"'((?:[^']|'')*)'"
_CASTS = r"(?:CAST\()+{}(?: AS (?:BOOLEAN|VARCHAR)\))+"
# They are matched in the translated SQL, whose patterns are RE2's, as Arrow's are.
_CALLS: dict[str, Callable[..., pa.Array]] = {
    r'\(NOT \("\w+" IS NULL\)\)': pc.is_valid,
    rf'regexp_matches\("\w+", {_TEXT}\)': pc.match_substring_regex,
    rf"""replace\("\w+", (?!'',){_TEXT}, {_TEXT}\)""": pc.replace_substring,
}


@lru_cache(maxsize=2**14)
def kernel_for(sql: str) -> Kernel | None:
    """What computes this DuckDB SQL from the one column that it reads, if Arrow can."""
    for shape, function in _CALLS.items():
        if found := re.fullmatch(_CASTS.format(shape), sql):
            return _calling(function, [text.replace("''", "'") for text in found.groups()])
    return None


def _calling(function: Callable[..., pa.Array], texts: list[str]) -> Kernel:
    return lambda values: function(values, *texts)
