"""The SQL of a row filter or a mask: one expression over the columns of a row and the caller's attributes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from sqlglot import exp

from airflow_nova.errors import ConfigError, SqlError
from airflow_nova.resources.statements.parser import parse
from airflow_nova.resources.statements.row_changes import clauses

_START = "SELECT 1 WHERE\n"
_PLACEHOLDER = r"\$\{(?:caller\.[A-Za-z_][A-Za-z0-9_]*|column)\}"
_TOKEN = re.compile(
    rf"""(?P<comment>--[^\r\n]*|/\*.*?\*/)|(?P<placeholder>{_PLACEHOLDER}|'{_PLACEHOLDER}'(?!'))"""
    r"""|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|\$\{[^}]*\}?|(?P<end>;)""",
    re.DOTALL,
)
_ATTRIBUTE = "${caller."
_MASKED = "${column}"


class Slot(NamedTuple):
    """A place in the text that names a column, an attribute of the caller, or the column being masked."""

    kind: Literal["column", "attribute", "masked"]
    name: str
    start: int
    end: int
    beside: str | None = None
    """The column that an attribute is compared with."""
    in_list: bool = False
    """Whether an attribute is an item of IN (...), where a list may stand."""


@dataclass(frozen=True)
class Template:
    text: str
    slots: tuple[Slot, ...]

    def names(self, kind: str) -> set[str]:
        return {slot.name for slot in self.slots if slot.kind == kind}

    def fill(self, sql_for: Callable[[Slot], str]) -> str:
        """In one pass: what goes into one slot is never read again."""
        pieces, position = [], 0
        for slot in self.slots:
            pieces += [self.text[position : slot.start], sql_for(slot)]
            position = slot.end
        return "".join([*pieces, self.text[position:]])


@lru_cache(maxsize=4096)
def read_expression(text: str) -> Template:
    """Placeholders are parsed as quoted names, so the structure is fixed before any value is known."""
    quoted = _TOKEN.sub(_as_name, text)
    try:
        select = parse(_START + quoted)
    except SqlError as error:
        raise ConfigError(f"this is not an expression: {str(error).partition(': ')[2] or error}") from None
    if not isinstance(select, exp.Select) or clauses(select) != {"expressions", "where"}:
        raise ConfigError(f"found {text[:80]!r}; write one expression and nothing more")
    tree = select.args["where"].this
    if tree.find(exp.Query, exp.Table, exp.Window, exp.Star, exp.Placeholder, exp.Lambda):
        raise ConfigError("a policy reads one row: it takes no subquery, window, lambda, `*` or `?`")
    return Template(quoted, tuple(sorted(map(_slot, tree.find_all(exp.Column)), key=lambda slot: slot.start)))


def _as_name(token: re.Match[str]) -> str:
    if token["comment"]:
        return " "
    if token["placeholder"]:
        return '"{}"'.format(token[0].strip("'"))
    if token["end"]:
        raise ConfigError("an expression takes no `;`; remove it")
    if "${" in token[0]:
        raise ConfigError(
            f"found {token[0][:80]}; write ${{caller.NAME}} for an attribute of the caller, on its own, "
            "and join it to other text with ||"
        )
    return token[0]


def _slot(column: exp.Column) -> Slot:
    """In `address.city`, the column is `address`."""
    first = column.parts[0]
    name, start, end = first.name, first.meta["start"] - len(_START), first.meta["end"] + 1 - len(_START)
    if name == _MASKED:
        return Slot("masked", "", start, end)
    if not name.startswith(_ATTRIBUTE):
        return Slot("column", name, start, end)
    parent, other = column.parent, None
    in_list = isinstance(parent, exp.In) and column.arg_key == "expressions"
    if isinstance(parent, exp.In) and column.arg_key == "field":
        raise ConfigError(f"write IN ({name}), with parentheses")
    if isinstance(parent, exp.In | exp.Between | exp.EQ | exp.NEQ | exp.GT | exp.GTE | exp.LT | exp.LTE):
        other = parent.this if parent.this is not column else parent.args.get("expression")
    is_plain = isinstance(other, exp.Column) and not other.table and not other.name.startswith("${")
    beside = other.name if other is not None and is_plain else None
    return Slot("attribute", name[len(_ATTRIBUTE) : -1], start, end, beside, in_list)
