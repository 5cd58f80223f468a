"""External API: which address, where its records are, and how it pages."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import httpx
import msgspec

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.connectors.web import ApiConfig, Resource
from airflow_nova.providers.web.addresses import origin_of, shown
from airflow_nova.providers.web.answers import Answer, value_at
from airflow_nova.providers.web.api import ApiSource
from airflow_nova.providers.web.credentials import base_url
from airflow_nova.providers.web.records import Page
from airflow_nova.resources.problems import validated
from airflow_nova.runtime.masters.bench import Bench, Built
from airflow_nova.runtime.masters.json_shapes import record_lists, ways_to_page
from airflow_nova.runtime.masters.web import TRIAL_PAGES, Prober, built, root_of

_TABLE = "records"
_MOST_OPTIONS = 12
_FIELDS_SHOWN = 15
_HEADER = re.compile(r"\b(X-[\w-]+|Accept(?:-\w+)?|[\w-]+-Version): *(\S*[^\s,;.\"'`])")


class _Trial(NamedTuple):
    config: dict[str, Any]
    source: ApiSource
    pages: list[Page]


def build(bench: Bench) -> Built:
    with Prober(bench) as prober:
        url = _address(bench, prober)
        base = (bench.connection and base_url(bench.connection)) or root_of(url)
        resource = _request(bench.brief, url, base)
        asked = validated(Resource, resource)
        headers = {"Accept": "application/json"} | asked.headers
        response = prober.fetch(url, method=asked.method, headers=headers, json=asked.body)
        document = Answer(response, "$").at("$")
        resource["records"] = _records(bench, shown(url), document)
        first = Answer(response, resource["records"])
        trial = _Paging(prober, base, resource, first).settle(document)
        paging = trial.config["resources"][0].get("pagination")
        bench.probed(f"paging by {json.dumps(paging)} works" if paging else "one answer has all the records")
        return built(bench, "rest-api", url, *trial)


def _address(bench: Bench, prober: Prober) -> httpx.URL:
    base = bench.connection and base_url(bench.connection)
    urls = {str(url): url for url in prober.addresses if not base or origin_of(url) == origin_of(base)}
    if not urls:
        raise ConfigError("the brief's address is not at the connection's baseUrl; correct one of the two")
    task = "Choose the address of the API that returns the records which the brief asks for."
    return urls[bench.choose("address", task, {text: url.path for text, url in urls.items()})]


def _request(brief: str, url: httpx.URL, base: httpx.URL) -> dict[str, Any]:
    """The method, headers and body are the brief's own words: no model decides to send a POST."""
    address, prefix = str(url.copy_with(query=None)), str(base.copy_with(query=None)).rstrip("/") + "/"
    params = {name: url.params.get_list(name) for name in url.params}
    request = {
        "name": _TABLE,
        "path": address.removeprefix(prefix) or address,
        "params": {name: each[0] if len(each) == 1 else each for name, each in params.items()},
        "headers": dict(_HEADER.findall(brief)),
    }
    if re.search(r"\bPOST\b", brief):
        request |= {"method": "POST", "body": _body(brief)}
    return {key: value for key, value in request.items() if value}


def _body(brief: str) -> Any:
    try:
        return json.JSONDecoder().raw_decode(brief, brief.index("{"))[0] if "{" in brief else None
    except (ValueError, RecursionError):
        raise ConfigError("the body in the brief is not a whole JSON object; correct it") from None


def _records(bench: Bench, place: str, document: Any) -> str:
    lists = dict(islice(record_lists(document).items(), _MOST_OPTIONS))
    if not lists:
        raise DataError(f"{place} answered with no list of records; give an address that has some")
    bench.probed(f"{place} has records at {', '.join(lists)}")
    options = {path: {"fields": list(records[0])[:_FIELDS_SHOWN]} for path, records in lists.items()}
    return bench.choose(
        "records", "Choose the list that holds the records which the brief asks for.", options
    )


@dataclass
class _Paging:
    """No model is asked: a way either gives the first page and then another, or it does not."""

    prober: Prober
    base: httpx.URL
    resource: dict[str, Any]
    first: Answer

    def settle(self, document: Any) -> _Trial:
        has_link = "next" in self.first.response.links
        ways = ways_to_page(document, self.resource["records"], has_link, bool(self.first.says_more))
        failures = []
        for way in self._in_each_place(ways):
            try:
                if self._works(way, trial := self._read(way)):
                    return trial
            except (ConfigError, DataError) as error:
                failures.append(error)
        try:
            return self._read(None)
        except DataError as error:
            cause = f" The likeliest way failed: {failures[0]}." if failures else ""
            raise DataError(
                f"no way to page was found, so nothing was built: {error}.{cause} Write the source by hand"
            ) from None

    def _in_each_place(self, ways: Iterator[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for way in ways:
            if "param" in way and self.resource.get("method") == "POST":
                yield way | {"inject_into": "body"}
            yield way

    def _read(self, way: dict[str, Any] | None, pages: int = TRIAL_PAGES) -> _Trial:
        config = {"resources": [self.resource | ({"pagination": way} if way else {})]}
        source = ApiSource(self.prober, self.base, validated(ApiConfig, config))
        return _Trial(config, source, list(islice(source.pages(_TABLE), pages)))

    def _works(self, way: dict[str, Any], trial: _Trial) -> bool:
        if len(trial.pages) < 2:
            return False
        plain, first, second = map(_identities, (self.first.records, *trial.pages[:2]))
        if not _mostly_within(plain, first) or _mostly_within(second, first):
            return False
        if way["type"] == "offset" and len(plain) > 1:
            # Else a parameter that counts pages, or one that filters, would pass for an offset.
            with suppress(ConfigError, DataError):
                [shifted] = map(_identities, self._read(way | {"start": 1}, pages=1).pages)
                return plain[0] not in shifted and _mostly_within(plain[1:], shifted)
            return False
        # An empty second page shows that a count is heeded, and paging is then in place when records come.
        return bool(second) or way["type"] != "cursor"


def _identities(records: Page) -> list[str]:
    """A record's other fields may change from one request to the next."""
    return [str(value_at(record, "id") or bytes(record)) for record in map(msgspec.Raw, records)]


def _mostly_within(some: list[str], others: list[str]) -> bool:
    return 2 * sum(map(set(others).__contains__, some)) > len(some)
