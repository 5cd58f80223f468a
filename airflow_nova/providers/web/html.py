"""What a specification's selectors find in one page."""

from __future__ import annotations

from contextlib import suppress

import httpx
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.web import ScrapedField, ScraperConfig
from airflow_nova.providers.web.addresses import web_address

Row = dict[str, str | list[str] | None]
_BLOCKS = "br, p, div, li, tr, td, th, dt, dd, h1, h2, h3, h4, h5, h6, section, article, blockquote"


def check_selectors(config: ScraperConfig) -> None:
    page = LexborHTMLParser("<p>")
    for selector in filter(None, [config.item, *config.follow, *(field.selector for field in config.fields)]):
        try:
            page.css(selector)
        except SelectolaxError:
            raise ConfigError(f"{selector[:200]!r} is not a CSS selector; correct it") from None


class HtmlPage:
    def __init__(self, response: httpx.Response) -> None:
        self.url = self._base = response.url
        # Without a charset in the header, the page's own mark or <meta> says it.
        is_stated = response.charset_encoding is not None
        if response.charset_encoding in ("iso-8859-1", "us-ascii"):
            response.encoding = "cp1252"  # As HTML's standard has it.
        self._tree = LexborHTMLParser(
            response.text if is_stated else response.content, encoding=not is_stated
        )
        if base := self._tree.css_first("base[href]"):
            self._base = self._absolute(base.attrs["href"] or "") or self.url

    def rows(self, item: str | None, fields: list[ScrapedField]) -> list[Row]:
        items = _each_once(self._tree.css(item or "html"))
        return [{field.name: self._value(node, field) for field in fields} for node in items]

    def links(self, selector: str) -> list[httpx.URL]:
        """Of the elements that match, or of the links within them."""
        anchors = (anchor for node in self._tree.css(selector) for anchor in node.css("[href]"))
        return list(filter(None, (self._absolute(anchor.attrs["href"] or "") for anchor in anchors)))

    def _value(self, item: LexborNode, field: ScrapedField) -> str | list[str] | None:
        nodes = _each_once(item.css(field.selector)) if field.selector else [item]
        # A node is among its own matches, and here it must not be.
        inner = (node for node in nodes if not field.selector or node.mem_id != item.mem_id)
        texts = (text for node in inner if (text := self._text(node, field.attribute)) is not None)
        return (list(texts) or None) if field.many else next(texts, None)

    def _text(self, node: LexborNode, attribute: str | None) -> str | None:
        if attribute is None:
            return _visible_text(node)
        if attribute not in node.attributes:
            return None
        value = node.attributes[attribute] or ""
        if attribute in ("href", "src"):
            with suppress(httpx.InvalidURL, ValueError):
                return str(self._base.join(value.strip()))
        return value

    def _absolute(self, link: str) -> httpx.URL | None:
        with suppress(ConfigError):
            return web_address(link.strip(), "a link", self._base)
        return None


def _each_once(nodes: list[LexborNode]) -> list[LexborNode]:
    """The parser gives a node again for each selector of a list that it matches."""
    return list({node.mem_id: node for node in nodes}.values())


def _visible_text(node: LexborNode) -> str:
    """As a browser would show it, on one line."""
    if node.tag in ("script", "style"):
        return node.text().strip()
    if node.css_first(f"script, style, {_BLOCKS}") is not None:
        node = node.clone()
        node.strip_tags(["script", "style"])
        for block in node.css(_BLOCKS):
            if block.mem_id != node.mem_id:
                block.insert_before(" ")
                block.insert_after(" ")
    return " ".join(node.text().split())
