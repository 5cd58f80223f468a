"""Fetches a site's pages as its robots.txt allows."""

from __future__ import annotations

import httpx
from protego import Protego

from airflow_nova.errors import ForbiddenError
from airflow_nova.providers.web.addresses import Origin, origin_of, shown
from airflow_nova.providers.web.client import (
    AGENT,
    LONGEST_WAIT_SECONDS,
    RedirectCheck,
    StatusError,
    WebClient,
    anywhere,
)

_ACCEPT = {"Accept": "text/html, application/xhtml+xml, */*;q=0.5"}
_MOST_BYTES = 2**19


class DisallowedError(ForbiddenError):
    """The site's robots.txt rules this page out."""


class Robots:
    def __init__(self, client: WebClient) -> None:
        self._client = client
        self._rules: dict[Origin, Protego] = {}

    def fetch(self, url: httpx.URL, redirects: RedirectCheck = anywhere) -> httpx.Response:
        def check(before: httpx.URL, after: httpx.URL) -> None:
            redirects(before, after)
            self._require(after)

        self._require(url)
        return self._client.fetch(url, headers=_ACCEPT, redirects=check)

    def _require(self, url: httpx.URL) -> None:
        if origin_of(url) not in self._rules:
            self._rules[origin_of(url)] = self._read(url)
        if not self._rules[origin_of(url)].can_fetch(str(url), AGENT):
            raise DisallowedError(f"robots.txt does not allow {shown(url)}; ask the site's owner")

    def _read(self, url: httpx.URL) -> Protego:
        """A site without the file allows everything. One that fails to give it is not crawled."""
        try:
            content = self._client.fetch(url.join("/robots.txt"), redirects=anywhere).content
        except StatusError:
            content = b""
        rules = Protego.parse(content[:_MOST_BYTES].decode("utf-8-sig", "replace"))
        delay = rules.crawl_delay(AGENT) or 0
        if delay > LONGEST_WAIT_SECONDS:
            raise DisallowedError(f"robots.txt of {url.host} asks for {delay:g} seconds between pages")
        self._client.slow_down(url, delay)
        return rules
