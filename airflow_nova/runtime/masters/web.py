"""What the masters of web sources share: a client that cannot be led elsewhere, and the trial read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import httpx

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.web import FetchLimits
from airflow_nova.providers.resumable import Held
from airflow_nova.providers.web.addresses import origin_of, shown, web_address
from airflow_nova.providers.web.client import RedirectCheck, WebClient, within_origin
from airflow_nova.providers.web.credentials import base_url
from airflow_nova.providers.web.records import Page, RecordSource
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.masters import PublicConnection
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.runtime.masters.bench import PREVIEW_ROWS, Bench, Built, source_of
from airflow_nova.runtime.masters.briefs import paths_in, urls_in
from airflow_nova.runtime.recipe.analysis import first_rows
from airflow_nova.runtime.recipe.inspection import as_sample
from airflow_nova.runtime.recipe.sources import SourceRows

TRIAL_PAGES = 3
LIMITS = FetchLimits(requests_per_second=20, timeout_seconds=20, retries=1, max_response_mib=16)


class Prober(WebClient):
    """Reaches the origins of the brief and the connection, whatever a link or a redirect says."""

    def __init__(self, bench: Bench) -> None:
        super().__init__(bench.reach.settings, LIMITS, bench.connection)
        self._bench = bench
        self.addresses = _addresses(bench)
        own = bench.connection.config if bench.connection else {}
        named = [web_address(own[key], key) for key in ("baseUrl", "authUrl") if key in own]
        self._origins = set(map(origin_of, [*self.addresses, *named]))

    def may_fetch(self, url: httpx.URL) -> bool:
        return origin_of(url) in self._origins

    def fetch(
        self, url: str | httpx.URL, *, redirects: RedirectCheck = within_origin, **request: Any
    ) -> httpx.Response:
        def check(before: httpx.URL, after: httpx.URL) -> None:
            self._require(after)
            redirects(before, after)

        self._require(web_address(url, "the address"))
        response = super().fetch(url, redirects=check, **request)
        if request.get("form"):
            with suppress(ValueError, LookupError, TypeError):
                self._bench.granted.add(str(response.json()["access_token"]))
        return response

    def _require(self, url: httpx.URL) -> None:
        if not self.may_fetch(url):
            raise ConfigError(
                f"the site leads on to {shown(url)}, which neither the brief nor the connection names; "
                "if you trust that address, put it in the brief"
            )


def built(
    bench: Bench,
    connection_type: str,
    url: httpx.URL,
    config: Mapping[str, Any],
    source: RecordSource,
    pages: Iterable[Page],
) -> Built:
    """`source` was opened with `config`, and has given these pages."""
    public = None if bench.connection else _public_connection(connection_type, url)
    [name] = [each.name for each in (bench.connection, public) if each]
    [table] = source.discover()
    with source.typed(table, pages, TableOptions(), Held()) as read:
        rows = SourceRows(read.schema, read.batches)
        batch, _ = first_rows(rows, PREVIEW_ROWS)
        bench.probed(f"the trial read gave {read.estimated_rows:,} rows")
    return Built(source_of({"from": {"connection": name, "config": config}}), as_sample(batch), public)


def root_of(url: httpx.URL) -> httpx.URL:
    return url.copy_with(raw_path=b"/")


def _addresses(bench: Bench) -> list[httpx.URL]:
    urls = [web_address(url, "an address in the brief") for url in urls_in(bench.brief)]
    if bench.connection and (base := base_url(bench.connection)):
        prefix = base.path.rstrip("/")
        paths = (path if path.startswith(f"{prefix}/") else prefix + path for path in paths_in(bench.brief))
        urls = [*urls, *(web_address(path, "a path in the brief", base) for path in paths)] or [base]
    if not urls:
        raise ConfigError("the brief has no address; write it out with its https://, or give a `connection`")
    return list(dict.fromkeys(urls))


def _public_connection(connection_type: str, url: httpx.URL) -> PublicConnection:
    """Its name follows from its address, so that all sources of one origin share it."""
    base = str(root_of(url)).rstrip("/")
    host = re.sub("[^a-z0-9]+", "-", url.raw_host.decode().removeprefix("www."))[:24].strip("-")
    name = f"{connection_type}-{host}-{digest_of(base.encode())[:6]}"
    return PublicConnection(name=name, type=connection_type, base_url=base)
