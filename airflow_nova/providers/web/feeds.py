"""RSS and Atom feeds as a source: a row for each item."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import MAXYEAR, UTC, datetime
from typing import Any
from xml.parsers import expat
from xml.sax import SAXException

import feedparser
import httpx
from feedparser.encodings import convert_to_utf8

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.connectors.web import FeedConfig
from airflow_nova.providers.web.addresses import shown
from airflow_nova.providers.web.client import WebClient, anywhere
from airflow_nova.providers.web.records import Page, RecordSource, page_of
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.settings import Settings

_ACCEPT = {"Accept": "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.5"}
_TEXTS = "feed_url feed_title id title link author summary content categories enclosure_url published_text"
COLUMNS = dict.fromkeys(_TEXTS.split(), "varchar") | dict.fromkeys(
    ("published_at", "updated_at"), "timestamp with time zone"
)
_END = re.compile(rb"</(\w+:)?(rss|feed|RDF)\s*>")
_FIRST_ELEMENT = re.compile(rb"<\w|\Z")


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: FeedConfig, settings: Settings
) -> Iterator[FeedSource]:
    urls = config.urls or list(filter(None, [connection.config.get("baseUrl")]))
    if not urls:
        raise ConfigError(f"config of {connection.name} has no `urls`; list the feeds' addresses")
    if taken := sorted(config.fields.keys() & COLUMNS.keys()):
        raise ConfigError(f"config of {connection.name}: `fields` has {taken[0]}, which is a column already")
    with WebClient(settings, config, connection) as client:
        yield FeedSource(client, list(dict.fromkeys(urls)), config)


class FeedSource(RecordSource):
    def __init__(self, client: WebClient, urls: Sequence[str], config: FeedConfig) -> None:
        self._client, self._urls, self._config = client, urls, config

    def discover(self) -> list[str]:
        return [self._config.table]

    def key_of(self, table: str) -> Sequence[str]:
        return ["feed_url", "id"]

    def columns_of(self, table: str) -> Mapping[str, str]:
        return COLUMNS | dict.fromkeys(self._config.fields, "varchar")

    def pages(self, table: str) -> Iterator[Page]:
        unmatched, has_items = dict(self._config.fields), False
        for url in self._urls:
            response = self._client.fetch(url, headers=_ACCEPT, redirects=anywhere)
            rows = items_of(response, self._config.fields)
            has_items |= bool(rows)
            unmatched = {name: e for name, e in unmatched.items() if all(row[name] is None for row in rows)}
            yield page_of({"feed_url": url, **row} for row in rows)
        if has_items and unmatched:
            raise DataError(f"{table}: no item has {', '.join(unmatched.values())}; correct `fields`")


def items_of(response: httpx.Response, fields: Mapping[str, str]) -> list[dict[str, Any]]:
    place = shown(response.url)
    text = convert_to_utf8({"content-type": response.headers.get("content-type", "")}, response.content, {})
    _refuse_entities(text, place)
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": str(response.url)}
    try:
        # Given anything but a stream, feedparser would open it as an address or a file.
        feed = feedparser.parse(
            io.BytesIO(text), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
    except (ValueError, OverflowError):
        raise DataError(f"{place} refers to a character that does not exist; tell its publisher") from None
    if not feed.get("version"):
        raise DataError(f"{place} is not an RSS or Atom feed; give the feed's own address")
    # A stray `&` is common and harmless, but a feed that is cut short has lost items.
    if isinstance(feed.get("bozo_exception"), SAXException) and not _END.search(text):
        raise DataError(f"{place} is cut short; try again later")
    rows: dict[str, dict[str, Any]] = {}
    for entry in feed.entries:
        row = {"feed_title": feed.feed.get("title"), **_row(entry)}
        row |= {name: _text(entry.get(element.lower().replace(":", "_"))) for name, element in fields.items()}
        identity = entry.get("id") or row["link"] or _digest(row)
        if rows.get(identity, row) != row:
            identity = f"{identity}#{_digest(row)}"
        rows[identity] = row
    return [{"id": identity, **row} for identity, row in rows.items()]


def _row(entry: Any) -> dict[str, Any]:
    # feedparser's own look-up answers for a missing date with another.
    published, updated = (dict.get(entry, f"{name}_parsed") for name in ("published", "updated"))
    return {
        **{name: entry.get(name) for name in ("title", "link", "author", "summary")},
        "content": "\n".join(content.value for content in entry.get("content", ())) or None,
        "categories": [tag.term for tag in entry.get("tags", ())] or None,
        "enclosure_url": next((each.get("href") for each in entry.get("enclosures", ())), None),
        "published_text": dict.get(entry, "published") or dict.get(entry, "updated"),
        "published_at": _moment(published or updated),
        "updated_at": _moment(updated),
    }


def _moment(parsed: Any) -> datetime | None:
    return datetime(*parsed[:6]).replace(tzinfo=UTC) if parsed and 1 <= parsed[0] <= MAXYEAR else None


def _text(value: Any) -> Any:
    """An element's attributes stay as JSON."""
    return list(value) if isinstance(value, tuple) else value


def _digest(row: Mapping[str, Any]) -> str:
    own = {name: row[name] for name in ("title", "link", "summary", "content", "published_text")}
    return hashlib.sha256(page_of([own])[0]).hexdigest()[:16]


def _refuse_entities(text: bytes, place: str) -> None:
    """feedparser's strict parser is expat, and its lenient one takes entities from the start."""

    def refuse(*_: object) -> None:
        raise DataError(f"{place} declares XML entities, which can expand without bound; it is not read")

    first = _FIRST_ELEMENT.search(text)
    if first and b"<!ENTITY" in text[: first.start()]:
        refuse()
    parser = expat.ParserCreate()
    parser.EntityDeclHandler = refuse
    with suppress(expat.ExpatError):
        parser.Parse(text, True)
