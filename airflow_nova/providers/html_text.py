"""The text that a reader sees in HTML."""

import re

from selectolax.lexbor import LexborHTMLParser

_UNSEEN = ["head", "script", "style", "template", "noscript", "svg"]
_PARAGRAPHS = "p,div,h1,h2,h3,h4,h5,h6,ul,ol,table,pre,blockquote,section,article,header,footer,hr"
# A private-use character, so that a break is told from the source's own line ends.
_BREAK = "\ue000"


def title_and_text(html: str | bytes) -> tuple[str, str]:
    """Bytes are decoded as the page declares."""
    page = LexborHTMLParser(html, encoding=True)
    title = page.css_first("title")
    heading = " ".join(title.text().split()) if title else ""
    page.strip_tags(_UNSEEN, recursive=True)
    for tags, gap in ((_PARAGRAPHS, _BREAK * 2), ("br,li,tr,dt,dd", _BREAK), ("td,th", " ")):
        for node in page.css(tags):
            node.insert_after(gap)
    for node in page.css(_PARAGRAPHS):
        node.insert_before(_BREAK * 2)
    lines = (" ".join(line.split()) for line in (page.body.text() if page.body else "").split(_BREAK))
    return heading, re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
