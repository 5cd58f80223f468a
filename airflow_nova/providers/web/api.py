"""A JSON API as a source: each resource is a table."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.connectors.web import PLACEHOLDER, ApiConfig, Resource
from airflow_nova.providers.resumable import Held, Increment
from airflow_nova.providers.web.addresses import origin_of, web_address
from airflow_nova.providers.web.answers import node_at, value_at
from airflow_nova.providers.web.client import WebClient
from airflow_nova.providers.web.credentials import base_url
from airflow_nova.providers.web.marks import Greatest, Mark, start_of
from airflow_nova.providers.web.paging import Call, Pager
from airflow_nova.providers.web.records import Page, RecordSource, page_of
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.names import snake_case
from airflow_nova.settings import Settings

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_CHOOSE_ROWS = {"path", "params", "body", "records", "incremental", "for_each", "capture"}


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: ApiConfig, settings: Settings
) -> Iterator[ApiSource]:
    base = base_url(connection)
    if base is None:
        raise ConfigError(f"the connection {connection.name} has no baseUrl; add it")
    if not config.resources:
        raise ConfigError(
            f"config of {connection.name} has no `resources`; list one, with its `name` and `path`"
        )
    with WebClient(settings, config, connection) as client:
        yield ApiSource(client, base, config)


class ApiSource(RecordSource):
    def __init__(self, client: WebClient, base: httpx.URL, config: ApiConfig) -> None:
        self._client, self._base, self._config = client, base, config
        self._resources = {resource.name: resource for resource in config.resources}

    def discover(self) -> list[str]:
        return list(self._resources)

    def key_of(self, table: str) -> Sequence[str]:
        return self._resources[table].primary_key

    def scope(self, table: str) -> str:
        chosen = self._resources[table].model_dump(include=_CHOOSE_ROWS, exclude_defaults=True)
        return json.dumps([str(self._base), chosen], sort_keys=True)

    def pages(self, table: str, start: Mark | None = None) -> Iterator[Page]:
        resource = self._resources[table]
        if resource.for_each is None:
            yield from self._paged(resource, {}, start)
            return
        for parent in map(msgspec.Raw, chain.from_iterable(self.pages(resource.for_each))):
            captured = {name: _captured(resource, parent, path) for name, path in resource.capture.items()}
            texts = {name: str(value_at(node, "$")) for name, node in captured.items()}
            for page in self._paged(resource, texts, None):
                yield page_of(_joined(resource, captured, record) for record in page)

    @contextmanager
    def read_from(self, table: str, options: TableOptions, held: Held) -> Iterator[Increment]:
        incremental = self._resources[table].incremental
        cursor = incremental.cursor_field if incremental else None
        if options.cursor and snake_case(options.cursor) != snake_case(cursor or ""):
            raise ConfigError(f"{table}: an API's cursor is its resource's `incremental`; remove `cursor`")
        if cursor is None or options.read != "incremental":
            with super().read_from(table, options, held) as whole:
                yield whole
            return
        mark = held.position.get("mark")
        greatest = Greatest(table, cursor, mark)
        pages = self.pages(table, None if mark is None else start_of(mark, options.lookback_seconds))
        with self.typed(table, greatest.watch(pages), options, held) as read:
            is_loaded = cursor in read.schema.names
            yield Increment(
                read, {"mark": greatest.mark}, overlaps=True, cursor=cursor if is_loaded else None
            )

    def _paged(self, resource: Resource, captured: Mapping[str, str], start: Mark | None) -> Pager:
        call = Call(
            resource.method,
            str(self._address(resource, captured)),
            {name: _filled(value, captured) for name, value in resource.params.items()},
            _filled(resource.body, captured),
            {"Accept": "application/json"} | self._config.headers | resource.headers,
        )
        if (incremental := resource.incremental) and (start, incremental.initial) != (None, None):
            first = incremental.initial if start is None else start
            call.put(incremental.start_param, first, incremental.inject_into)
        return Pager(self._client, call, resource.records, resource.pagination or self._config.pagination)

    def _address(self, resource: Resource, captured: Mapping[str, str]) -> httpx.URL:
        def segment(name: str) -> str:
            if captured[name] in ("", ".", ".."):
                raise DataError(f"{resource.name}: a parent's {name} is {captured[name]!r}, which is no path")
            return quote(captured[name], safe="")

        base, subject = self._base, f"the path of {resource.name}"
        path = PLACEHOLDER.sub(lambda match: segment(match[1]), resource.path)
        if not path.lower().startswith(("http://", "https://")):
            path = f"{str(base.copy_with(query=None)).rstrip('/')}/{path.lstrip('/')}" if path else str(base)
        url = web_address(path, subject)
        if origin_of(url) != origin_of(base):
            raise ConfigError(f"{subject} is not at the connection's baseUrl; use a connection of its own")
        return url.copy_with(params=base.params.merge(url.params)) if base.query else url


def _captured(resource: Resource, parent: msgspec.Raw, path: str) -> msgspec.Raw:
    node = node_at(parent, path)
    if node is None or not isinstance(value_at(node, "$"), str | int):
        raise DataError(
            f"{resource.name}: a record of {resource.for_each} has no text or number at `{path}`; "
            "correct `capture`"
        )
    return node


def _joined(resource: Resource, captured: dict[str, msgspec.Raw], record: Any) -> dict[str, msgspec.Raw]:
    try:
        own = _members(record)
    except msgspec.DecodeError:
        raise DataError(f"{resource.name}: a record is not a JSON object; correct `records`") from None
    for name in captured.keys() & own.keys():
        if str(value_at(own[name], "$")) != str(value_at(captured[name], "$")):
            raise DataError(f"{resource.name}: a record has a {name} of its own; rename it in `capture`")
    return captured | own


def _filled(value: Any, captured: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, captured) for key, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, captured) for inner in value]
    if isinstance(value, str):
        return PLACEHOLDER.sub(lambda match: captured.get(match[1], match[0]), value)
    # The ingestion API has only floats.
    return int(value) if isinstance(value, float) and value.is_integer() else value
