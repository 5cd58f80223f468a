"""Keeps a tool's answer small enough for a model to read."""

from __future__ import annotations

from itertools import islice
from typing import Any

from pydantic_core import to_json

MAX_ANSWER_BYTES = 50_000
_CHARACTERS_PER_ITEM = 40
# Below this, keys are a record's fields and not a collection's entries.
_FEWEST_KEYS = 25


def bounded(answer: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The answer and its JSON. A large one has its lists and texts cut short, and says so under `cut`."""
    shown, most = answer, 1024
    while len(text := to_json(shown)) > MAX_ANSWER_BYTES and most:
        most //= 2
        note = (
            f"The answer was too large, so no list has more than its first {most} items, and long texts end "
            "in an ellipsis. Ask for less, or page with `limit` and `offset`."
        )
        shown = _cut(answer, most) | {"cut": note}
    return shown, text.decode()


def _cut(value: Any, most: int) -> Any:
    match value:
        case list():
            return [_cut(item, most) for item in value[:most]]
        case dict():
            return {key: _cut(item, most) for key, item in islice(value.items(), max(most, _FEWEST_KEYS))}
        case str() if len(value) > (longest := max(most, 10) * _CHARACTERS_PER_ITEM):
            return value[:longest] + "…"
    return value
