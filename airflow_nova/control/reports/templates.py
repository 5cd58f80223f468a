"""Finds a template's faults, each with its line and, where the text shows it, its column."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from jinja2 import TemplateSyntaxError, meta, nodes

from airflow_nova.control.reports.sandbox import MARKUP_FILTERS, REFUSED_TAGS, Sandbox
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Report

_VARIABLES = ("rows", "columns", "params", "title")
_KEEP_ROWS = ("sort", "reverse", "list", "unique", "selectattr", "rejectattr")
_PICK_ROW = ("first", "last", "min", "max")
_COLUMN_FIRST = ("selectattr", "rejectattr", "groupby")
_CULPRIT = re.compile(r"""(?:unexpected(?: char)?|got|unknown tag) (['"])(.+?)\1""")
_MOST_FAULTS = 20
_Fault = tuple[int, str, str]
"""The line, the word at fault, and the message."""


def template_faults(report: Report, columns: Collection[str] | None) -> list[str]:
    """`columns` are the query's, if they are known."""
    sandbox = Sandbox()
    try:
        tree = sandbox.parse(report.template)
        faults = list(_unavailable(tree, sandbox))
        if not faults:
            faults = [*_unknown_variables(tree), *_unknown_fields(tree, report, columns)]
            sandbox.compile(report.template)
    except TemplateSyntaxError as error:
        culprit = _CULPRIT.search(message := (error.message or "").rstrip("."))
        advice = "correct it, and see that each {{, {% and block before it is closed"
        faults = [(error.lineno, culprit[2] if culprit else "", f"{message[:300]}; {advice}")]
    except (RecursionError, SyntaxError):
        return ["the template is nested too deeply, or repeats an argument's name; simplify it"]
    except ValueError:
        return ["a number in the template has too many digits; shorten it"]
    return [placed(report.template, *fault) for fault in sorted(set(faults))[:_MOST_FAULTS]]


def placed(template: str, line: int, word: str, message: str) -> str:
    text = "".join(re.split(r"\r\n?|\n", template)[line - 1 : line])
    pattern = rf"\b{word}\b" if word.isidentifier() else re.escape(word)
    starts = [found.start() for found in re.finditer(pattern, text)] if word else []
    return f"line {line}{f':{starts[0] + 1}' if len(starts) == 1 else ''}: {message}"


def _unavailable(tree: nodes.Template, sandbox: Sandbox) -> Iterator[_Fault]:
    for kind, message in REFUSED_TAGS.items():
        yield from ((node.lineno, "", message) for node in tree.find_all(kind))
    for block in tree.find_all(nodes.AssignBlock):
        if block.filter:
            yield block.lineno, "", "a `set` block takes no filter; filter the value where it is used"
    for used in tree.find_all(nodes.Filter):
        if used.name in MARKUP_FILTERS:
            yield used.lineno, used.name, f"data always stays text; remove the filter {used.name}"
        elif used.name not in sandbox.filters:
            yield used.lineno, used.name, _unknown("there is no filter", used.name, sandbox.filters)
    for test in tree.find_all(nodes.Test):
        if test.name not in sandbox.tests:
            yield test.lineno, test.name, _unknown("there is no test", test.name, sandbox.tests)


def _unknown_variables(tree: nodes.Template) -> Iterator[_Fault]:
    # Jinja also lists a name that only some branches set.
    assigned = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    unknown = meta.find_undeclared_variables(tree) - {*_VARIABLES, *assigned}
    for name in tree.find_all(nodes.Name):
        if name.name in unknown:
            advice = f"use {', '.join(_VARIABLES)}, and read a column as in rows[0].{name.name[:80]}"
            yield name.lineno, name.name, f"nothing is named {name.name[:80]}; {advice}"


def _unknown_fields(
    tree: nodes.Template, report: Report, columns: Collection[str] | None
) -> Iterator[_Fault]:
    rows = _Rows(tree)
    for line, holder, name in _fields(tree):
        if isinstance(holder, nodes.Name) and holder.name == "params" and name not in report.params:
            yield line, name, _unknown("there is no parameter", name, report.params)
        elif columns is not None and name not in columns and rows.is_one(holder):
            yield line, name, _unknown("the query returns no column", name, columns)


def _fields(tree: nodes.Template) -> Iterator[tuple[int, nodes.Node, str]]:
    """Each name that is read from something: the line, that something, and the name."""
    methods = {id(call.node) for call in tree.find_all(nodes.Call)}
    for dotted in tree.find_all(nodes.Getattr):
        if id(dotted) not in methods:
            yield dotted.lineno, dotted.node, dotted.attr
    for item in tree.find_all(nodes.Getitem):
        if isinstance(item.arg, nodes.Const) and isinstance(item.arg.value, str):
            yield item.lineno, item.node, item.arg.value
    for used in tree.find_all(nodes.Filter):
        named = [each.value for each in used.kwargs if each.key == "attribute"]
        for name in named or used.args[: used.name in _COLUMN_FIRST]:
            if isinstance(name, nodes.Const) and str(name.value).isidentifier():
                yield used.lineno, nodes.Getitem(used.node, nodes.Const(0), "load"), name.value


class _Rows:
    """Which expressions surely stand for a row. What this misses is found when the report is rendered."""

    def __init__(self, tree: nodes.Template) -> None:
        self._names: set[str] = set()
        stored = [name for name in tree.find_all(nodes.Name) if name.ctx != "load"]
        self._is_shadowed = any(name.name == "rows" for name in stored)
        holders = {id(loop.target) for loop in tree.find_all(nodes.For) if self._are_many(loop.iter)}
        holders |= {id(each.target) for each in tree.find_all(nodes.Assign) if self.is_one(each.node)}
        self._names = {name.name for name in stored} - {n.name for n in stored if id(n) not in holders}

    def is_one(self, node: nodes.Node) -> bool:
        match node:
            case nodes.Name():
                return node.name in self._names
            case nodes.Getitem():
                return not isinstance(node.arg, nodes.Slice) and self._are_many(node.node)
            case nodes.Filter():
                return node.name in _PICK_ROW and self._are_many(node.node)
        return False

    def _are_many(self, node: nodes.Node | None) -> bool:
        match node:
            case nodes.Name():
                return node.name == "rows" and not self._is_shadowed
            case nodes.Getitem():
                return isinstance(node.arg, nodes.Slice) and self._are_many(node.node)
            case nodes.Filter():
                return node.name in _KEEP_ROWS and self._are_many(node.node)
        return False


def _unknown(what: str, name: str, known: Collection[str]) -> str:
    return f"{what} {name[:80]!r}; {closest(name[:80], known)}"
