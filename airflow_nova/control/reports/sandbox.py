"""The Jinja in which reports are written. It has no way to turn data into markup."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from jinja2 import StrictUndefined, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

MARKUP_FILTERS = ("safe", "tojson", "urlize", "xmlattr")
_ONE_TEXT = "a report is one template; use a macro for what repeats"
REFUSED_TAGS: dict[type[nodes.Node], str] = {
    **dict.fromkeys((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport), _ONE_TEXT),
    nodes.EvalContextModifier: "data is always escaped; remove `autoescape`",
    # Jinja writes what these two give without escaping it.
    nodes.FilterBlock: "a `filter` block is not available; filter the value, as in {{ value | upper }}",
    nodes.CallBlock: "a `call` block is not available; call the macro, as in {{ name() }}",
}


class Sandbox(ImmutableSandboxedEnvironment):
    # Also keeps Jinja from working these out while it compiles.
    intercepted_binops = frozenset(["*", "**"])

    def __init__(self) -> None:
        super().__init__(autoescape=True, undefined=StrictUndefined, finalize=_shown, optimized=False)
        for name in MARKUP_FILTERS:
            del self.filters[name]
        del self.globals["lipsum"]

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A column may be named `items` or `values`.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def _shown(value: Any) -> Any:
    return "" if value is None else f"{value:f}" if isinstance(value, Decimal) else value
