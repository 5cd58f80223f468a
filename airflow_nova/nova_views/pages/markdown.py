"""Markdown as a tree that a page can draw without ever setting HTML."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token

_PARSER = MarkdownIt("js-default")
# The page has the two levels above.
_HEADINGS = {"h1": "h3", "h2": "h4", "h3": "h5", "h4": "h6", "h5": "h6"}
_DEEPEST = 30


@dataclass
class Element:
    tag: str
    children: list[Element | str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)


def markdown_tree(text: str) -> list[Element | str]:
    """HTML stays text, a picture is its description, and only links to the web remain links."""
    root = Element("div")
    parents = [root]
    for token in _flat(_PARSER.parse(text)):
        if token.nesting < 0:
            parents.pop()
        elif token.nesting == 0:
            parents[-1].children.append(_leaf(token))
        elif token.hidden or len(parents) > _DEEPEST:
            parents.append(parents[-1])
        else:
            parents[-1].children.append(opened := _opened(token))
            parents.append(opened)
    return root.children


def _flat(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from (token.children or []) if token.type == "inline" else [token]


def _opened(token: Token) -> Element:
    attributes = {key: str(value) for key, value in token.attrs.items() if key in ("href", "start")}
    if token.tag == "a" and not attributes["href"].startswith(("https://", "http://")):
        return Element("span")
    return Element(_HEADINGS.get(token.tag, token.tag), attributes=attributes)


def _leaf(token: Token) -> Element | str:
    match token.type:
        case "fence" | "code_block":
            return Element("pre", [token.content])
        case "code_inline":
            return Element("code", [token.content])
        case "hr" | "hardbreak":
            return Element(token.tag)
        case "softbreak":
            return "\n"
    return token.content
