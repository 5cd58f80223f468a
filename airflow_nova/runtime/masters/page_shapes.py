"""What a page offers to a scraper: its repeated elements, their fields, and the link to the next page."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from airflow_nova.resources.names import snake_case

_MOST_GROUPS = 5
_MOST_FIELDS = 16
_ITEMS_STUDIED = 20
_ELEMENTS_STUDIED = 200
_SELECTORS_STUDIED = 100
_LONGEST_PATH = 12
_LONGEST_EXAMPLE = 60
_PLAIN = re.compile(r"[A-Za-z][\w-]{0,59}", re.ASCII)
_NO_CONTENT = ["script", "style", "noscript", "template", "svg", "select"]
_OF_ANY_SITE = {
    "page_title": ("head > title", None),
    "heading": ("h1", None),
    "description": ("meta[name=description]", "content"),
    "email": ("a[href^='mailto:']", "href"),
    "phone": ("a[href^='tel:']", "href"),
    "address": ("address", None),
    "linkedin": ("a[href*='linkedin.com/']", "href"),
}
_ATTRIBUTES = {"a": ("href", "link"), "img": ("src", "image"), "time": ("datetime", "time")}
_TAG_WORDS = {"p": "text", "a": "link_text"} | dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "title")
_NEXT_TEXT = re.compile(r"(next|older|more|weiter|suivant|siguiente)( \w+)?\W*|[\u203a»>→]", re.IGNORECASE)


class Part(NamedTuple):
    selector: str | None
    attribute: str | None
    example: str
    many: bool = False


class Group(NamedTuple):
    size: int
    parts: dict[str, Part]
    """By a label that the page's own classes and headings suggest."""


def repeated_elements(page: LexborHTMLParser) -> dict[str, Group]:
    """By selector, the richest first."""
    page = _content(page)
    menus = {each.mem_id for each in page.css("nav *, body > header *, body > footer *")}
    # The rows of two tables look alike, though their columns differ.
    has_tables = len(page.css("table")) > 1
    counts = Counter[str]()
    for parent in page.css("body, body *"):
        if parent.mem_id not in menus and parent.tag not in ("nav", "tr"):
            for child, count in _repeated_children(parent):
                counts[f"{_place(parent, has_tables and parent.tag == 'tbody')} > {child}"] += count
    found = {each: items for each, _ in counts.most_common(_SELECTORS_STUDIED) if (items := page.css(each))}
    largest = sorted(found, key=lambda each: -sum(len(_text(item)) for item in found[each]))
    groups = {each: Group(len(found[each]), _parts(found[each])) for each in largest[: 4 * _MOST_GROUPS]}
    ranked = sorted(groups, key=lambda each: -_richness(groups[each]))
    return {each: groups[each] for each in ranked[:_MOST_GROUPS] if groups[each].parts}


def next_link(page: LexborHTMLParser) -> str | None:
    """A selector for the link to the following page of a list."""
    for selector in ("a[rel~=next]", "link[rel~=next]", "a.next", ".next a", "a[aria-label^=next i]"):
        if page.css_first(selector):
            return selector
    for link in page.css("a[href]"):
        if _NEXT_TEXT.fullmatch(text := _text(link)) and link.parent:
            return f'{_signature(link.parent)} > {_signature(link)}:lexbor-contains("{_word(text)}")'
    return None


def site_parts(pages: Sequence[LexborHTMLParser]) -> dict[str, Part]:
    """What sites of any design say about their owner."""
    parts = {}
    for label, (selector, attribute) in _OF_ANY_SITE.items():
        values = (_value(node, attribute) for page in pages for node in page.css(selector))
        if example := next(filter(None, values), None):
            parts[label] = Part(selector, attribute, example[:_LONGEST_EXAMPLE])
    return parts


def page_parts(pages: Sequence[LexborHTMLParser]) -> dict[str, Part]:
    """Of pages that are one row each."""
    return site_parts(pages) | _parts([body for page in pages if (body := _content(page).body)])


def _content(page: LexborHTMLParser) -> LexborHTMLParser:
    page = page.clone()
    page.strip_tags(_NO_CONTENT)
    return page


def _word(text: str) -> str:
    return re.split(r"\W", text)[0] or text


def _richness(group: Group) -> int:
    """A container of two columns has many parts too, but they repeat within it."""
    return min(group.size, _ITEMS_STUDIED) * sum(not part.many for part in group.parts.values())


def _repeated_children(parent: LexborNode) -> Iterator[tuple[str, int]]:
    by_tag = defaultdict(list)
    for child in parent.iter():
        if _PLAIN.fullmatch(child.tag or ""):
            by_tag[child.tag].append(_classes(child))
    for tag, classes in by_tag.items():
        uses = Counter(name for each in classes for name in each)
        is_layout = all(classes) and max(uses.values()) == 1 and len(classes) < 5
        if len(classes) < 2 or is_layout:
            continue
        # Rows may be `odd` and `even`, so a class that they all have comes first, then the tag alone.
        shared = [name for name, times in uses.items() if times == len(classes)][:1]
        some = [] if shared else [name for name, times in uses.items() if times > 1][:3]
        for suffix in [f".{name}" for name in shared] or ["", *(f".{name}" for name in some)]:
            yield f"{tag}{suffix}{':has(td)' if tag == 'tr' else ''}", len(classes)


def _parts(items: Sequence[LexborNode]) -> dict[str, Part]:
    items = items[:_ITEMS_STUDIED]
    labels = {place: label for item in items for place, label in _places(item)}
    parts: dict[str, Part] = {}
    seen = set()
    for (selector, attribute), label in islice(labels.items(), _ELEMENTS_STUDIED):
        matches = [_matches(item, selector) for item in items]
        values = tuple(_value(each[0], attribute) if each else "" for each in matches)
        if any(values) and values not in seen and len(parts) < _MOST_FIELDS:
            seen.add(values)
            example = next(filter(None, values))[:_LONGEST_EXAMPLE]
            label = label if label not in parts else f"{label}_{len(parts) + 1}"
            parts[label] = Part(selector, attribute, example, many=any(len(each) > 1 for each in matches))
    return parts


def _matches(item: LexborNode, selector: str | None) -> list[LexborNode]:
    return [node for node in item.css(selector) if node.mem_id != item.mem_id] if selector else [item]


def _places(item: LexborNode) -> Iterator[tuple[tuple[str | None, str | None], str]]:
    """The selector and attribute of each value in an item, with a label."""
    for node in islice(item.traverse(), _ELEMENTS_STUDIED):
        if not _PLAIN.fullmatch(tag := node.tag or ""):
            continue
        is_item = node.mem_id == item.mem_id
        selector = None if is_item else _within(item, node)
        if tag in ("td", "th") and item.tag == "tr":
            yield (selector, None), _heading(item, _position(node)) or "cell"
        elif tag in _TAG_WORDS.keys() - {"a"} or node.text(deep=False, strip=True):
            yield (selector, None), _label(next(iter(_classes(node)), "")) or _TAG_WORDS.get(tag, "text")
        if tag in _ATTRIBUTES:
            yield (selector, _ATTRIBUTES[tag][0]), _ATTRIBUTES[tag][1]


def _within(item: LexborNode, node: LexborNode) -> str:
    parent = node.parent
    if parent is None or parent.mem_id == item.mem_id:
        above = ""
    else:
        above = "" if _classes(node) and node.tag != "td" else f"{_within(item, parent)} > "
    if node.tag in ("td", "th"):
        return f"{above}{node.tag}:nth-child({_position(node)})"
    is_told_by_order = not _classes(node) and node.tag not in ("li", "a")
    return above + _signature(node) + (_among_twins(node) if is_told_by_order else "")


def _heading(row: LexborNode, position: int) -> str:
    table = row.parent and row.parent.parent
    cell = table and table.css_first(f"tr:not(:has(td)) > th:nth-child({position})")
    return _label(_text(cell)) if cell else ""


def _position(node: LexborNode) -> int:
    siblings = node.parent.iter() if node.parent else [node]
    return [each.mem_id for each in siblings if _PLAIN.fullmatch(each.tag or "")].index(node.mem_id) + 1


def _place(node: LexborNode, is_exact: bool, steps: int = _LONGEST_PATH) -> str:
    """Anchored in the nearest element that has an id or a class, so that menus do not match too."""
    if _PLAIN.fullmatch(node.id or ""):
        return f"#{node.id}"
    if node.tag == "body" or node.parent is None:
        return "body"
    own = _signature(node) + (_among_twins(node) if is_exact else "")
    if not steps or (_classes(node) and not is_exact):
        return own
    return f"{_place(node.parent, is_exact, steps - 1)} > {own}"


def _among_twins(node: LexborNode) -> str:
    twins = [each.mem_id for each in node.parent.iter() if each.tag == node.tag] if node.parent else []
    return f":nth-of-type({twins.index(node.mem_id) + 1})" if len(twins) > 1 else ""


def _signature(node: LexborNode) -> str:
    tag = node.tag if node.tag and _PLAIN.fullmatch(node.tag) else "*"
    return ".".join([tag, *_classes(node)[:1]])


def _classes(node: LexborNode) -> list[str]:
    return [name for name in (node.attributes.get("class") or "").split() if _PLAIN.fullmatch(name)]


def _label(text: str) -> str:
    label = snake_case(text)[:30].strip("_")
    return label if _PLAIN.fullmatch(label) else ""


def _value(node: LexborNode, attribute: str | None) -> str:
    return (node.attributes.get(attribute) or "") if attribute else _text(node)


def _text(node: LexborNode) -> str:
    return " ".join(node.text(separator=" ").split())
