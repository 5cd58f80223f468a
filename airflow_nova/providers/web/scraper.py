"""Web pages as a source: rows by CSS selectors, from one site or from each organisation's."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.providers.connectors.web import ScraperConfig
from airflow_nova.providers.web.addresses import shown, web_address
from airflow_nova.providers.web.client import WebClient, anywhere
from airflow_nova.providers.web.html import HtmlPage, Row, check_selectors
from airflow_nova.providers.web.records import Page, RecordSource, page_of
from airflow_nova.providers.web.robots import DisallowedError, Robots
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.settings import Settings


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: ScraperConfig, settings: Settings
) -> Iterator[ScraperSource]:
    if config.mode == "web" and not config.urls and "baseUrl" in connection.config:
        config = config.model_copy(update={"urls": [connection.config["baseUrl"]]})
    for name in ("urls" if config.mode == "web" else "organisations", "fields"):
        if not getattr(config, name):
            raise ConfigError(f"config of {connection.name} has no `{name}`; list at least one")
    check_selectors(config)
    with WebClient(settings, config, connection) as client:
        yield ScraperSource(Robots(client), config)


class _LeftSiteError(ConfigError):
    """A link redirects to another site."""


class _Visit(NamedTuple):
    url: httpx.URL
    depth: int


class ScraperSource(RecordSource):
    def __init__(self, robots: Robots, config: ScraperConfig) -> None:
        self._robots, self._config = robots, config

    def discover(self) -> list[str]:
        return [self._config.table]

    def key_of(self, table: str) -> Sequence[str]:
        if self._config.item:
            return ()
        return ["page_url"] if self._config.mode == "web" else ["organisation"]

    def columns_of(self, table: str) -> Mapping[str, str]:
        config = self._config
        return dict.fromkeys([*config.own_columns, *(field.name for field in config.fields)], "varchar")

    def pages(self, table: str) -> Iterator[Page]:
        config, crawl = self._config, _Crawl(self._robots, self._config)
        if config.mode == "web":
            yield from map(page_of, crawl.rows(config.urls))
        for organisation in config.organisations:
            rows = [row for found in crawl.rows([organisation.url]) for row in found]
            if not config.item:
                rows = [_gathered(organisation.url, rows)]
            yield page_of({"organisation": organisation.name, **row} for row in rows)
        if crawl.unmatched:
            cause = f" ({crawl.first_failure})" if crawl.first_failure else ""
            raise DataError(
                f"{table}: {next(iter(crawl.unmatched))} matches nothing in {crawl.pages:,} pages{cause}; "
                "correct it, as the site may have changed"
            )


class _Crawl:
    def __init__(self, robots: Robots, config: ScraperConfig) -> None:
        self._robots, self._config = robots, config
        self.pages, self.first_failure = 0, ""
        self._labels = {field.name: f"the field {field.name} ({field.selector!r})" for field in config.fields}
        self.unmatched = dict.fromkeys(
            [
                f"`item` {config.item!r}" if config.item else "every field",
                *(self._labels[field.name] for field in config.fields if not field.optional),
                *(f"`follow` {selector!r}" for selector in config.follow),
            ]
        )

    def rows(self, starts: Sequence[str]) -> Iterator[list[Row]]:
        """Page by page, nearest first."""
        config = self._config
        urls = dict.fromkeys(web_address(url, "a start") for url in starts)
        queue, known, read = deque(_Visit(url, 0) for url in urls), set(urls), set[httpx.URL]()
        for _ in range(config.max_pages):
            if not queue:
                return
            visit = queue.popleft()
            try:
                page = self._page(visit)
            except NovaError as error:
                if config.on_error == "fail":
                    raise
                self.first_failure = self.first_failure or str(error)
                yield [{"page_url": str(visit.url), "error": str(error)}]
                continue
            if page is None or page.url in read:
                continue
            read.add(page.url)
            for link in self._links(page, visit.depth):
                if link not in known and link not in read:
                    known.add(link)
                    queue.append(_Visit(link, visit.depth + 1))
            yield self._rows(page)
        if queue and config.at_max_pages == "fail":
            raise DataError(
                f"{shown(queue[0].url)} is past the limit of {config.max_pages:,} pages; raise `max_pages`, "
                "narrow `follow`, or set `at_max_pages` to stop"
            )

    def _page(self, visit: _Visit) -> HtmlPage | None:
        """None for a link that is not to be followed after all. A start must be a page."""
        try:
            response = self._robots.fetch(visit.url, _within_site if visit.depth else anywhere)
        except (DisallowedError, _LeftSiteError):
            if visit.depth:
                return None
            raise
        if "html" in response.headers.get("content-type", "html").lower():
            self.pages += 1
            return HtmlPage(response)
        if visit.depth:
            return None
        raise DataError(f"{shown(visit.url)} is not an HTML page; check the address")

    def _links(self, page: HtmlPage, depth: int) -> Iterator[httpx.URL]:
        for selector in self._config.follow:
            links = [link for link in page.links(selector) if _site(link) == _site(page.url)]
            if links:
                self.unmatched.pop(f"`follow` {selector!r}", None)
            if depth != self._config.max_depth:
                yield from links

    def _rows(self, page: HtmlPage) -> list[Row]:
        config = self._config
        rows = page.rows(config.item, config.fields)
        found = {name for row in rows for name, value in row.items() if value is not None}
        if not (found or (config.item and rows)):
            return []
        for label in (f"`item` {config.item!r}", "every field", *map(self._labels.__getitem__, found)):
            self.unmatched.pop(label, None)
        return [{"page_url": str(page.url), **row} for row in rows]


def _site(url: httpx.URL) -> tuple[str, int | None]:
    return url.host.removeprefix("www."), url.port


def _within_site(before: httpx.URL, after: httpx.URL) -> None:
    if _site(before) != _site(after):
        raise _LeftSiteError(f"{shown(before)} leads to another site")


def _gathered(url: str, rows: Sequence[Row]) -> Row:
    """Each field's first value on the site, or for a list all of them."""
    whole: Row = {"page_url": url}
    for row in rows:
        for name, value in row.items():
            before = whole.get(name)
            if isinstance(before, list) and isinstance(value, list):
                whole[name] = list(dict.fromkeys(before + value))
            elif before is None:
                whole[name] = value
    return whole
