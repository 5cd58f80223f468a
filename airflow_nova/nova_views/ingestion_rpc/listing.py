"""Paging, search and sorting, which every listing takes."""

from __future__ import annotations

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import Field, field_validator

from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.ingestion_rpc.messages import Message, Prefixed

T = TypeVar("T")
SortBy = Literal["name", "created_at", "updated_at"]
_DEFAULT_PAGE, _LARGEST_PAGE = 25, 1000
_LONGEST_SEARCH = 256
_CURSOR_BYTES = 6
# Connections from before their times were kept have none.
_LONG_AGO = datetime.min.replace(tzinfo=UTC)
ROW_KEYS: Mapping[SortBy, Callable[[Any], Any]] = {
    "name": lambda row: row.display_name.casefold(),
    "created_at": lambda row: row.created_at or _LONG_AGO,
    "updated_at": lambda row: row.changed_at or _LONG_AGO,
}


class PageRequest(Message):
    page_size: int = Field(default=0, ge=0)
    cursor: str = ""


class Sorting(Message):
    sort_by: Annotated[SortBy | None, Prefixed("SORT_BY_")] = None
    sort_order: Annotated[Literal["asc", "desc"] | None, Prefixed("SORT_ORDER_")] = None


class Pagination(Message):
    total: int
    next_cursor: str | None = None
    previous_cursor: str | None = None


class Window(NamedTuple):
    offset: int
    limit: int
    pagination: Pagination


class ListRequest(Message):
    pagination: PageRequest | None = None
    search: str = ""
    sorting: Sorting = Sorting()

    @field_validator("search")
    @classmethod
    def _check_search(cls, search: str) -> str:
        if len(search.encode()) > _LONGEST_SEARCH:
            raise ValueError(f"this is longer than {_LONGEST_SEARCH} bytes; shorten it")
        return search.strip()

    @property
    def descending(self) -> bool:
        return self.sorting.sort_order != "asc"

    def sort_key(self, keys: Mapping[SortBy, T]) -> T | None:
        """The one of `keys` that was asked for. None leaves the listing in its own order."""
        wanted = self.sorting.sort_by
        if wanted is not None and wanted not in keys:
            raise ConfigError(f"sorting.sortBy: this listing has no {wanted}; use {' or '.join(keys)}")
        return None if wanted is None else keys[wanted]

    def window(self, total: int) -> Window:
        """Which of `total` items to answer with: all, unless the request has `pagination`."""
        if self.pagination is None:
            return Window(0, total, Pagination(total=total))
        size = min(self.pagination.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        offset = _offset(self.pagination.cursor)
        following = _cursor(offset + size) if offset + size < total else None
        previous = _cursor(max(offset - size, 0)) if offset else None
        return Window(offset, size, Pagination(total=total, next_cursor=following, previous_cursor=previous))

    def page(
        self, items: Iterable[T], keys: Mapping[SortBy, Callable[[T], Any]]
    ) -> tuple[list[T], Pagination]:
        """For items that are all in memory, in their default order. `search` looks in the key `name`."""
        found = list(items)
        if self.search:
            if "name" not in keys:
                raise ConfigError("search: this listing has no names to search; remove it")
            found = [item for item in found if self.search.casefold() in keys["name"](item).casefold()]
        if key := self.sort_key(keys):
            found.sort(key=key, reverse=self.descending)
        offset, limit, pagination = self.window(len(found))
        return found[offset : offset + limit], pagination


def _cursor(offset: int) -> str:
    return urlsafe_b64encode(offset.to_bytes(_CURSOR_BYTES)).decode()


def _offset(cursor: str) -> int:
    try:
        offset = int.from_bytes(urlsafe_b64decode(cursor))
        if not cursor or cursor == _cursor(offset):
            return offset
    except (ValueError, OverflowError):
        pass
    raise ConfigError("pagination.cursor: this server gave no such cursor; start again without it")
