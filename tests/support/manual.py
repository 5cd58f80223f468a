"""The manual's pages and their examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks(page, *languages):
    return [text for language, text in _BLOCK.findall((ROOT / page).read_text()) if language in languages]


def prose(page):
    return _BLOCK.sub("", (ROOT / page).read_text())


def commands(page):
    """The arguments of each `nova` command in the page's shell examples."""
    script = "".join(blocks(page, "sh", "console")).replace("\\\n", " ")
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    lines = re.findall(r"^ *(?:\$ )?nova (.*?)(?: [&>].*)?$|\$\(nova (.*?)\)", script, re.MULTILINE)
    return [shlex.split(whole or inner, comments=True) for whole, inner in lines]
