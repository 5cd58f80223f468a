"""What a JSON answer offers: its lists of records, and the ways in which it might page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from airflow_nova.providers.web.answers import ASIDES, DEEPEST

_NEXT = re.compile("next|continuation|end_?cursor|(^|[._])(after|cursor)$", re.IGNORECASE)
_MOST_SIGNS = 3
_CURSOR_PARAMS = ("cursor", "after", "page_token", "pageToken")
_PAGE_PARAMS = ("page", "pageNumber", "_page")
_OFFSET_PARAMS = ("offset", "skip", "start", "startAt")


def record_lists(document: Any) -> dict[str, list[dict[str, Any]]]:
    """By path, the longest first."""
    found = {
        path or "$": value
        for path, value in _members(document)
        if isinstance(value, list)
        and value
        and all(isinstance(record, dict) for record in value)
        and not ASIDES.fullmatch(path.rpartition(".")[2])
    }
    return dict(sorted(found.items(), key=lambda pair: -len(pair[1])))


def ways_to_page(document: Any, records: str, has_link: bool, says_more: bool) -> Iterator[dict[str, Any]]:
    """As `pagination` spells them: those that the answer hints at, then those that need no hint."""
    if has_link:
        yield {"type": "link"}
    signs = [
        (path, value)
        for path, value in _members(document)
        if _NEXT.search(path) and value and type(value) in (str, int)
    ]
    for path, value in signs[:_MOST_SIGNS]:
        if re.match(r"https?://|[/?]", str(value)):
            yield {"type": "next_url", "next_path": path}
        else:
            yield from ({"type": "cursor", "next_path": path, "param": each} for each in _params_for(path))
    if says_more:
        for param in ("starting_after", "after"):
            yield {"type": "cursor", "next_path": f"{records}.-1.id", "param": param}
    for param in _PAGE_PARAMS:
        yield from ({"type": "page", "param": param, "start": start} for start in (1, 0))
    yield from ({"type": "offset", "param": param} for param in _OFFSET_PARAMS)


def _params_for(path: str) -> list[str]:
    """`nextPageToken` most likely goes back as `pageToken`."""
    key = path.rpartition(".")[2]
    bare = re.sub("^next[_-]?", "", key, flags=re.IGNORECASE)
    guesses = [bare[:1].lower() + bare[1:], key, *_CURSOR_PARAMS]
    return [each for each in dict.fromkeys(guesses) if re.fullmatch(r"[\w-]{1,40}", each, re.ASCII)]


def _members(value: Any, path: str = "", depth: int = DEEPEST) -> Iterator[tuple[str, Any]]:
    yield path, value
    if depth and isinstance(value, dict):
        for key, member in value.items():
            yield from _members(member, f"{path}.{key}" if path else key, depth - 1)
