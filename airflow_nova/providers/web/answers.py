"""A JSON answer: where its records are, and what it says of further pages. No number becomes a float."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import httpx
import msgspec
from msgspec import Raw

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.web.addresses import shown

DEEPEST = 4
_members = msgspec.json.Decoder(dict[str, Raw]).decode
_items = msgspec.json.Decoder(list[Raw]).decode
_whole = msgspec.json.Decoder(Raw).decode
_value = msgspec.json.Decoder(float_hook=str).decode
_OBJECTS = re.compile(rb"\[\s*[{\]]")
ASIDES = re.compile("_?links|errors|warnings")

# Keys as `_plain` gives them.
_MORE = re.compile(r"has(more|next)(pages?|results|items|records)?|more(results|items|records)?")
_NO_MORE = re.compile(r"islast(page)?|endofstream")
_ABOUT_PAGES = re.compile(r"(response|additional|meta|data|pagination|paging|page|info|links|cursors?)*")
_NEXT = re.compile(
    r"(odata)?next(page)?(ur[il]|link|cursor|token|offset|key|recordsurl)?|continuation(token)?"
    r"|(after|end)?cursor|after|scrollid"
)
_TOTAL = re.compile(r"(odata)?count|total(count|results|items|records|elements|entries|size|hits)?")
_PAGES = re.compile(r"totalpages|(num|nb)?pages|pagecount|lastpage")


def node_at(document: Raw, path: str) -> Raw | None:
    return next(_walk(document, path), None)


def value_at(document: Raw, path: str) -> Any:
    """None if it is not there. A number with decimals comes as its text."""
    return next((_value(found) for found in _walk(document, path)), None)


def _walk(node: Raw, path: str) -> Iterator[Raw]:
    """A key may hold dots itself. In a list, a step is an index or `*`."""
    if path in ("", "$"):
        yield node
    elif _opens(node, b"{"):
        path = path.removeprefix("$.")
        for key, member in _members(node).items():
            if path == key or path.startswith(f"{key}."):
                yield from _walk(member, path[len(key) + 1 :])
    elif _opens(node, b"["):
        step, _, rest = path.removeprefix("$.").partition(".")
        items = _items(node)
        if step != "*":
            items = items[int(step) : int(step) + 1 or None] if re.fullmatch(r"-?\d{1,9}", step) else []
        for item in items:
            yield from _walk(item, rest)


def _opens(node: Raw, bracket: bytes) -> bool:
    return memoryview(node)[:1] == bracket


def _records_in(node: Raw) -> list[Raw]:
    return _items(node) if _opens(node, b"[") else [node]


def _plain(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


class Answer:
    def __init__(self, response: httpx.Response, records_path: str | None) -> None:
        self.response, self.place = response, shown(response.url)
        body = response.content
        try:
            body.decode()
            is_blank = response.status_code == httpx.codes.NO_CONTENT
            self._document = _whole(b"[]" if is_blank else body.removeprefix(b"\xef\xbb\xbf").strip())
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            kind = response.headers.get("content-type", "no stated type")[:60]
            raise DataError(f"{self.place} answered with {kind}, not whole JSON in UTF-8 ({error})") from None
        self.records_path = "$" if is_blank else records_path or self._only_list()
        found = list(_walk(self._document, self.records_path)) if self.records_path else []
        self.has_records_key = bool(found) or (records_path is not None and self._is_empty_list(records_path))
        self.is_null = len(found) == 1 and _opens(found[0], b"n")
        self.records = [] if self.is_null else list(chain.from_iterable(map(_records_in, found)))

    def has(self, path: str) -> bool:
        return node_at(self._document, path) is not None

    def at(self, path: str) -> Any:
        return value_at(self._document, path)

    @property
    def keys(self) -> str:
        return ", ".join(path[:40] for path in list(self._beside)[:15])

    @property
    def failure(self) -> str | None:
        """The key by which a 200 says that it is none."""
        for path, node in self._beside.items():
            text = bytes(node) if path in ("error", "errors", "ok", "success") else None
            if text and (text == b"false" if path in ("ok", "success") else _value(node)):
                return path
        return None

    @property
    def says_more(self) -> bool | None:
        for pattern, meaning in ((_MORE, True), (_NO_MORE, False)):
            for path, value in self._named(pattern):
                if isinstance(value, bool) and self._is_about_records(path):
                    return value == meaning
        return None

    @property
    def next_sign(self) -> str | None:
        """Where it seems to name a next page."""
        if "next" in self.response.links:
            return "the Link header"
        if self.response.headers.get("x-next-page"):
            return "the X-Next-Page header"
        return next((f"`{path}`" for path, value in self._named(_NEXT) if value and value != "0"), None)

    @property
    def total(self) -> int | None:
        return self._number(_TOTAL, "x-total-count", "x-total", "x-wp-total")

    @property
    def page_count(self) -> int | None:
        return self._number(_PAGES, "x-total-pages", "x-wp-totalpages")

    def _is_about_records(self, path: str) -> bool:
        """Another list in the answer may have a `has_more` of its own."""
        *holders, _ = path.split(".")
        own = set((self.records_path or "").split("."))
        return all(holder in own or _ABOUT_PAGES.fullmatch(_plain(holder)) for holder in holders)

    def _number(self, pattern: re.Pattern[str], *headers: str) -> int | None:
        values = [*(value for _, value in self._named(pattern)), *map(self.response.headers.get, headers)]
        return max((int(str(v)) for v in values if re.fullmatch("[0-9]{1,18}", str(v))), default=None)

    def _named(self, pattern: re.Pattern[str]) -> Iterator[tuple[str, Any]]:
        for path, (key, node) in self._envelope.items():
            if pattern.fullmatch(key) and not _opens(node, b"["):
                yield path, _value(node)

    @cached_property
    def _envelope(self) -> dict[str, tuple[str, Raw]]:
        """What is beside the records, so that no record's own `total` or `next` is mistaken."""
        own = (self.records_path or "").removeprefix("$.")
        return {
            path: (_plain(key), node)
            for path, key, node in self._everything
            if own != "$" and path != own and not path.startswith(f"{own}.")
        }

    @property
    def _beside(self) -> dict[str, Raw]:
        return {path: node for path, (_, node) in self._envelope.items()}

    @cached_property
    def _everything(self) -> list[tuple[str, str, Raw]]:
        def under(node: Raw, prefix: str, depth: int) -> Iterator[tuple[str, str, Raw]]:
            if depth and _opens(node, b"{"):
                for key, member in _members(node).items():
                    yield prefix + key, key, member
                    yield from under(member, f"{prefix}{key}.", depth - 1)

        return list(under(self._document, "", DEEPEST))

    def _only_list(self) -> str | None:
        if _opens(self._document, b"["):
            return "$"
        lists = {
            path: node
            for path, key, node in self._everything
            if _OBJECTS.match(memoryview(node)) and not ASIDES.fullmatch(key)
        }
        if len(lists) > 1:
            raise ConfigError(f"{self.place} has lists at {', '.join(lists)[:200]}; set `records` to one")
        return next(iter(lists), None)

    def _is_empty_list(self, path: str) -> bool:
        return "*" in path and self.at(path.partition("*")[0].removesuffix(".")) == []
