"""Web Scraper: what makes a row, which fields it has, and which links lead to more."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx
from selectolax.lexbor import LexborHTMLParser

from airflow_nova.errors import DataError, NovaError
from airflow_nova.providers.connectors.web import ScraperConfig
from airflow_nova.providers.model import record_schema
from airflow_nova.providers.web.addresses import shown
from airflow_nova.providers.web.html import HtmlPage
from airflow_nova.providers.web.robots import Robots
from airflow_nova.providers.web.scraper import ScraperSource
from airflow_nova.resources.problems import validated
from airflow_nova.runtime.masters.bench import NAME, Bench, Built, distinct_names, one_of
from airflow_nova.runtime.masters.page_shapes import (
    Part,
    next_link,
    page_parts,
    repeated_elements,
    site_parts,
)
from airflow_nova.runtime.masters.web import TRIAL_PAGES, Prober, built

_OWN_COLUMNS = ("organisation", "page_url", "error")
_ABOUT_LINKS = ("a[href*=contact i]", "a[href*=about i]", "a[href*=impressum i]", "a[href*=kontakt i]")
_PAGES_PER_ORGANISATION = 6
_WHOLE_PAGE = "the whole page"
_MODES = {
    "organisations": "one row for each site, with facts such as its description, email and phone",
    "web": "rows of the things that the pages list",
}


def build(bench: Bench) -> Built:
    with Prober(bench) as prober:
        scraper = _Scraper(bench, prober)
        has_many_sites = len({url.netloc for url in prober.addresses}) > 1
        mode = bench.choose("mode", "Choose what a row is.", _MODES) if has_many_sites else "web"
        config = scraper.for_organisations() if mode == "organisations" else scraper.for_web()
        few = {"max_pages": len(prober.addresses) + TRIAL_PAGES - 1, "at_max_pages": "stop"}
        settings = validated(ScraperConfig, few | config)
        source = ScraperSource(scraper.robots, settings)
        return built(bench, "website", prober.addresses[0], config, source, source.pages(settings.table))


class _Scraper:
    def __init__(self, bench: Bench, prober: Prober) -> None:
        self._bench, self._prober, self.robots = bench, prober, Robots(prober)
        self._starts = [self._open(url) for url in prober.addresses]
        bench.probed(f"robots.txt allows {', '.join(map(shown, prober.addresses))}")

    def for_web(self) -> dict[str, Any]:
        page, tree = self._starts[0]
        groups = repeated_elements(tree)
        options: dict[str, object] = {
            selector: {"count": group.size, "example": _examples(group.parts, 4)}
            for selector, group in groups.items()
        }
        if not groups or len(self._starts) > 1:
            options[_WHOLE_PAGE] = "one row for each page"
        task = "Each option is an element that the page repeats. Choose the one that the brief asks for."
        item = self._bench.choose("item", task, options)
        config: dict[str, Any] = {"urls": list(map(str, self._prober.addresses))}
        if item == _WHOLE_PAGE:
            return config | {"fields": self._fields(page_parts([tree for _, tree in self._starts]))}
        if bare := [start.url for start, each in self._starts if not each.css_first(item)]:
            raise DataError(f"{shown(bare[0])} has no {item}, as the first page has; build a source for each")
        config |= {"item": item, "fields": self._fields(groups[item].parts)}
        if (selector := next_link(tree)) and (links := page.links(selector)):
            if not all(link.netloc == page.url.netloc for link in links):
                self._bench.probed("the link to a next page leaves the site, and is not followed")
            else:
                self._bench.probed(f"{selector} leads to the next page")
                config["follow"] = [selector]
        return config

    def for_organisations(self) -> dict[str, Any]:
        trees, follow = [tree for _, tree in self._starts], []
        for selector in _ABOUT_LINKS:
            links = [
                link
                for page, _ in self._starts
                for link in page.links(selector)
                if link.netloc == page.url.netloc
            ]
            follow += [selector] if links else []
            for link in links[:TRIAL_PAGES]:
                with suppress(NovaError):
                    trees.append(self._open(link)[1])
        return {
            "mode": "organisations",
            "organisations": [
                {"name": str(url).partition("://")[2].removeprefix("www.").rstrip("/")[:200], "url": str(url)}
                for url in self._prober.addresses
            ],
            "fields": self._fields(site_parts(trees)),
            "follow": follow,
            "max_depth": 1,
            "max_pages": _PAGES_PER_ORGANISATION,
            "at_max_pages": "stop",
            "on_error": "record",
        }

    def _open(self, url: httpx.URL) -> tuple[HtmlPage, LexborHTMLParser]:
        response = self.robots.fetch(url)
        if "html" not in response.headers.get("content-type", "html").lower():
            raise DataError(f"{shown(url)} is not an HTML page; check the address, or use another master")
        return HtmlPage(response), LexborHTMLParser(self._bench.without_secrets(response.text))

    def _fields(self, parts: Mapping[str, Part]) -> list[dict[str, Any]]:
        if not parts:
            raise DataError("the page has no text to read; a page that scripts fill in cannot be scraped")

        def accept(answer: dict[str, Any]) -> list[dict[str, Any]]:
            chosen = {column["field"]: column["name"] for column in answer["columns"]}
            names = distinct_names(chosen.values(), _OWN_COLUMNS)
            return [_field(name, parts[label]) for name, label in zip(names, chosen, strict=True)]

        column = record_schema(field=one_of(parts), name=NAME)
        return self._bench.ask(
            "fields",
            "Each field has an example. List those that the brief asks for, and name a column for each.",
            {"fields": _examples(parts, len(parts))},
            {"columns": {"type": "array", "items": column, "minItems": 1, "maxItems": len(parts)}},
            accept,
        )


def _examples(parts: Mapping[str, Part], most: int) -> dict[str, str]:
    return {label: part.example for label, part in list(parts.items())[:most]}


def _field(name: str, part: Part) -> dict[str, Any]:
    field = {"name": name, "selector": part.selector, "attribute": part.attribute, "many": part.many}
    return {key: value for key, value in field.items() if value}
