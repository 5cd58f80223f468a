"""News and Feeds: which feeds, and which of their items' further elements."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import feedparser
import httpx

from airflow_nova.errors import ConfigError, DataError, ForbiddenError
from airflow_nova.providers.connectors.web import FeedConfig
from airflow_nova.providers.web.addresses import shown
from airflow_nova.providers.web.client import anywhere
from airflow_nova.providers.web.feeds import COLUMNS, FeedSource, items_of
from airflow_nova.providers.web.html import HtmlPage
from airflow_nova.providers.web.robots import Robots
from airflow_nova.resources.problems import validated
from airflow_nova.runtime.masters.bench import Bench, Built, some_of
from airflow_nova.runtime.masters.web import Prober, built

_DECLARED = "link[rel~=alternate][type*=rss], link[rel~=alternate][type*=atom]"
_LINKED = "a[href*=rss i], a[href*=feed i], a[href*=atom i], a[href$='.xml']"
_USUAL_PATHS = ("/feed", "/rss", "/feed.xml", "/rss.xml", "/atom.xml", "/index.xml")
_MOST_TRIED = 10
_MOST_ELEMENTS = 20
_LONGEST_EXAMPLE = 60
_ELEMENT = re.compile(r"[a-z][a-z0-9_]{0,39}")
_READ_ALREADY = {*COLUMNS, "published", "updated"}


class _Feed(NamedTuple):
    title: str
    items: int
    elements: dict[str, str]
    """Those that are no column yet, each with an example."""


def build(bench: Bench) -> Built:
    with Prober(bench) as prober:
        feeds: dict[str, _Feed] = {}
        for url in prober.addresses:
            feeds |= _chosen(bench, url, _feeds_at(prober, url))
        config: dict[str, Any] = {"urls": list(feeds)}
        if fields := _fields(bench, feeds):
            config["fields"] = fields
        settings = validated(FeedConfig, config)
        source = FeedSource(prober, settings.urls, settings)
        return built(bench, "feed", prober.addresses[0], config, source, source.pages(settings.table))


def _feeds_at(prober: Prober, url: httpx.URL) -> dict[str, _Feed]:
    """The address itself, or else the feeds that its page leads to."""
    response = prober.fetch(url, redirects=anywhere)
    try:
        return {str(url): _described(response)}
    except DataError:
        if "html" not in response.headers.get("content-type", ""):
            raise
    page, robots = HtmlPage(response), Robots(prober)
    declared = page.links(_DECLARED)
    for links in (declared, page.links(_LINKED), map(response.url.join, _USUAL_PATHS)):
        if found := dict(_readable(robots, filter(prober.may_fetch, dict.fromkeys(links)))):
            return found
    if elsewhere := [link for link in declared if not prober.may_fetch(link)]:
        raise ConfigError(
            f"{shown(url)} has its feed at {shown(elsewhere[0])}, which the brief does not name; "
            "if you trust that address, put it in the brief in place of the page's"
        )
    raise DataError(f"{shown(url)} is no feed, and leads to none that has items; give the feed's own address")


def _readable(robots: Robots, links: Iterator[httpx.URL]) -> Iterator[tuple[str, _Feed]]:
    seen = []
    for link in islice(links, _MOST_TRIED):
        with suppress(ConfigError, DataError, ForbiddenError):
            feed = _described(response := robots.fetch(link))
            if feed.items and response.url not in seen:
                seen.append(response.url)
                yield str(link), feed


def _described(response: httpx.Response) -> _Feed:
    # First, as it refuses what is not safe to parse.
    items = items_of(response, {})
    elements = {
        name: value
        for entry in feedparser.parse(io.BytesIO(response.content), sanitize_html=False).entries
        for name, value in entry.items()
        if isinstance(value, str) and value and _ELEMENT.fullmatch(name) and name not in _READ_ALREADY
    }
    return _Feed((items and items[0]["feed_title"]) or "", len(items), elements)


def _chosen(bench: Bench, url: httpx.URL, feeds: dict[str, _Feed]) -> dict[str, _Feed]:
    bench.probed(f"{shown(url)} gives {len(feeds)} feeds with {sum(f.items for f in feeds.values()):,} items")
    if len(feeds) == 1:
        return feeds
    return bench.ask(
        "feeds",
        "Choose only the feeds that the brief asks for.",
        {"feeds": {address: _example(bench, feed.title) for address, feed in feeds.items()}},
        {"feeds": some_of(feeds)},
        lambda answer: {address: feeds[address] for address in answer["feeds"]},
    )


def _fields(bench: Bench, feeds: dict[str, _Feed]) -> dict[str, str]:
    found = {name: text for feed in feeds.values() for name, text in feed.elements.items()}
    examples = {name: _example(bench, text) for name, text in islice(found.items(), _MOST_ELEMENTS)}
    if not examples:
        return {}
    return bench.ask(
        "fields",
        "Title, link, author, date and text are always read. Choose any others that the brief asks for.",
        {"fields": examples},
        {"fields": some_of(examples, least=0)},
        lambda answer: {name: name for name in answer["fields"]},
    )


def _example(bench: Bench, text: str) -> str:
    """Cut only once it is clean, as half a secret would not be recognised."""
    return str(bench.without_secrets(text))[:_LONGEST_EXAMPLE]
