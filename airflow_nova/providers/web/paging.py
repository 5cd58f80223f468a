"""Reads a resource to its true end.

dlt's paginators form each next request. They take a missing link, a capped page or an empty one for the end,
and follow a repeated cursor for ever, so what they are told, and whether the end is the end, is decided here.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import httpx
from dlt.common.jsonpath import set_value_at_path
from dlt.sources.helpers.rest_client import paginators

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.connectors.web import Pagination
from airflow_nova.providers.web.addresses import web_address
from airflow_nova.providers.web.answers import Answer
from airflow_nova.providers.web.client import StatusError, WebClient, within_origin
from airflow_nova.providers.web.records import Page

_MOST_EMPTY_PAGES = 1000
_PAST_THE_END = (400, 404, 416, 422)


@dataclass
class Call:
    """With the attributes of a request that dlt's paginators change."""

    method: str
    url: str
    params: dict[str, Any] | None
    json: dict[str, Any] | None
    headers: dict[str, str]

    def put(self, name: str, value: Any, where: str) -> None:
        if where == "body":
            self.json = self.json or {}
            set_value_at_path(self.json, name, value)
        else:
            self.params = (self.params or {}) | {name: value}

    @property
    def address(self) -> httpx.URL:
        url = httpx.URL(self.url)
        return url.copy_merge_params(self.params) if self.params else url


class Pager:
    def __init__(self, client: WebClient, call: Call, records: str | None, paging: Pagination | None) -> None:
        self._client, self._call, self._records_path = client, call, records
        self._paging = paging or Pagination(type="first_page")
        self._type = paging.type if paging else None
        self._paginator: Any = _paginator(self._paging)
        self._pages = self._rows = self._empty_pages = 0
        self._total: int | None = None
        self._page_count: int | None = None
        self._has_seen_next = False
        self._contents: set[int] = set()
        self._references: set[int] = set()

    def __iter__(self) -> Iterator[Page]:
        paging, call = self._paging, self._call
        self._paginator.init_request(call)
        if paging.size:
            call.put(paging.size_param, paging.size, paging.inject_into)
        while (answer := self._fetch()) is not None:
            self._take(answer)
            has_next = self._advance(answer)
            if not has_next and self._type != "first_page":
                self._check_end(answer)
            yield answer.records
            if not has_next:
                return

    @property
    def _is_complete(self) -> bool:
        """By what the API itself has stated."""
        is_stated = self._total is not None or self._page_count is not None
        return is_stated and self._rows >= (self._total or 0) and self._pages >= (self._page_count or 0)

    def _fetch(self) -> Answer | None:
        """None past the last page, where some APIs refuse or give that page again."""
        call, is_past_end = self._call, self._type in ("offset", "page") and self._is_complete
        try:
            response = self._client.fetch(
                call.address, method=call.method, headers=call.headers, json=call.json
            )
        except StatusError as error:
            if is_past_end and error.status in _PAST_THE_END:
                return None
            raise
        answer = Answer(response, self._records_path)
        if answer.failure:
            raise DataError(f"{answer.place} reports a failure under `{answer.failure}`; check the request")
        content = hash(b",".join(answer.records))
        if answer.records and content in self._contents:
            # After one page, a `count` may be that page's own, and `param` one that the API ignores.
            if is_past_end and (self._pages > 1 or self._page_count):
                return None
            raise DataError(
                f"{self._at(answer, 1)} repeats an earlier page; check `param`, or set `total_path`"
            )
        self._contents.add(content)
        return answer

    def _take(self, answer: Answer) -> None:
        paging = self._paging
        self._pages += 1
        self._rows += len(answer.records)
        self._empty_pages = 0 if answer.records else self._empty_pages + 1
        if answer.response.status_code != httpx.codes.NO_CONTENT:
            self._records_path = answer.records_path
        if paging.check_total:
            total = self._stated(answer, paging.total_path, int) if paging.total_path else answer.total
            # The least, as records that come during the read need not be in it.
            self._total = min((n for n in (self._total, total) if n is not None), default=None)
            self._page_count = answer.page_count or self._page_count
        if not answer.has_records_key and not self._is_plainly_empty(answer):
            wanted = f"nothing at `{self._records_path}`" if self._records_path else "no list of records"
            raise ConfigError(f"{self._at(answer)} has {wanted}, but has {answer.keys}; set `records`")

    def _is_plainly_empty(self, answer: Answer) -> bool:
        """Some APIs leave an empty list out. An error's text must not pass for that."""
        is_page = answer.total is not None or answer.says_more is not None or answer.next_sign
        return bool(is_page or not answer.keys) and not Answer(answer.response, None).records

    def _says_more(self, answer: Answer) -> bool | None:
        path = self._paging.has_more_path
        return self._stated(answer, path, bool) if path else answer.says_more

    def _stated(self, answer: Answer, path: str, kind: type) -> Any:
        value = answer.at(path)
        text = str(value).lower()
        if kind is int and text.isdecimal():
            return int(text)
        if kind is bool and text in ("true", "false", "1", "0"):
            return text in ("true", "1")
        # A total is often on the first page alone.
        if value is None and (not answer.records or (kind is int and self._pages > 1)):
            return None
        wanted = "number" if kind is int else "true or false"
        raise ConfigError(
            f"{self._at(answer)} has no {wanted} at `{path}`; correct that path ({answer.keys})"
        )

    def _advance(self, answer: Answer) -> bool:
        """Makes the call the next page's, if there is one."""
        more = self._says_more(answer)
        if self._type in (None, "first_page") or more is False or (answer.is_null and not more):
            return False
        if self._type in ("offset", "page"):
            if not self._count_on(answer, more):
                return False
        elif not self._refer_on(answer, more):
            return False
        if self._pages >= self._paging.max_pages:
            raise DataError(f"{self._at(answer)} is not the last; raise `max_pages`, or check the pagination")
        if self._empty_pages >= _MOST_EMPTY_PAGES:
            raise DataError(
                f"{self._at(answer)} is the {_MOST_EMPTY_PAGES}th empty one in a row, with no end"
            )
        self._paginator.update_request(self._call)
        return True

    def _count_on(self, answer: Answer, more: bool | None) -> bool:
        # A total that was only guessed may be the page's own count, so it ends nothing.
        path = self._paging.total_path if self._paging.check_total else None
        total = self._stated(answer, path, int) if path else None
        is_done = total is not None and self._rows >= total and not more
        if self._type == "offset":
            # The server may give fewer than it was asked for.
            self._paginator.value_step = len(answer.records)
        self._paginator.update_state(answer.response, answer.records)
        return bool(answer.records or (more and self._type == "page")) and not is_done

    def _refer_on(self, answer: Answer, more: bool | None) -> bool:
        path = self._paging.next_path or ""
        if self._type == "link":
            reference = answer.response.links.get("next", {}).get("url")
            self._has_seen_next |= reference is not None
        else:
            reference = answer.at(path)
            self._has_seen_next |= answer.has(path)
        if reference is None or reference is False or reference == "":
            return False
        if isinstance(reference, dict | list) and self._paging.inject_into == "query":
            raise ConfigError(f"{self._at(answer)} has several values at `{path}`; set `next_path` to one")
        if self._type != "cursor":
            if not isinstance(reference, str):
                raise ConfigError(f"{self._at(answer)} has no URL at `{path}`; correct `next_path`")
            url = web_address(reference, f"the next link of {self._at(answer)}", answer.response.url)
            within_origin(answer.response.url, url)
            reference = str(url)
        if hash(str(reference)) in self._references:
            # A log that is read to its end gives no records, and its last cursor again.
            if answer.records or more:
                raise DataError(
                    f"{self._at(answer)} leads to a page that was read already, and would not end"
                )
            return False
        self._references.add(hash(str(reference)))
        told = {"next": reference or str(reference)}  # To dlt, a cursor of 0 is none.
        self._paginator.update_state(SimpleNamespace(json=lambda: told), answer.records)
        return True

    def _check_end(self, answer: Answer) -> None:
        more = self._says_more(answer)
        advice = "correct `pagination`" if self._type else "set `pagination`"
        is_lost = more is None and not self._has_seen_next and self._type not in ("offset", "page")
        if more:
            raise DataError(f"{self._at(answer)} says that more follow, and none can be asked for; {advice}")
        if is_lost and answer.next_sign and not answer.is_null:
            raise DataError(f"{self._at(answer)} names a next page in {answer.next_sign}; {advice}")
        lacks_rows = self._rows < (self._total or 0)
        if lacks_rows or self._pages < (self._page_count or 0):
            stated = f"{self._total:,} records" if lacks_rows else f"{self._page_count:,} pages"
            raise DataError(
                f"{answer.place} states {stated}, and paging ended at page {self._pages:,} with "
                f"{self._rows:,} records; {advice}, or turn its `check_total` off if that is an estimate"
            )

    def _at(self, answer: Answer, ahead: int = 0) -> str:
        return f"page {self._pages + ahead:,} of {answer.place}"


def _paginator(paging: Pagination) -> paginators.BasePaginator:
    name, in_body = paging.param or paging.type, paging.inject_into == "body"
    in_query, body_path = (None, name) if in_body else (name, None)
    match paging.type:
        case "link" | "next_url":
            return paginators.JSONLinkPaginator("next")
        case "cursor":
            return paginators.JSONResponseCursorPaginator("next", in_query, body_path)
        case "offset" | "page":
            return paginators.RangePaginator(
                in_query,
                paging.start or 0,
                value_step=1,
                maximum_value=2**63,
                stop_after_empty_page=False,
                param_body_path=body_path,
            )
    return paginators.SinglePagePaginator()
