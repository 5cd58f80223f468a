"""Checks every table that a statement reads. A view, or a table under a policy, gives way to a query."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import Access
from airflow_nova.providers.objects.views import Views
from airflow_nova.resources.names import TableName, quote_identifier
from airflow_nova.resources.statements import kinds, read_query, read_statement, table_name, tables_in
from airflow_nova.runtime.lakehouse.screen import Screen

_Span = tuple[int, int]
# On the name's own line: a word that ends the line before could be a comment's.
_TABLE_KEYWORD = re.compile(r"\bTABLE[ \t]+\Z", re.IGNORECASE)
_WORD = re.compile(r"""'[^']*(?:''[^']*)*'|\w+|\S""")
_MAX_VERSION_WORDS = 40
_MAX_DEPTH = 32
_MAX_CHARACTERS = 1_000_000


class Expansion:
    """A view runs with the rights of whoever reads it, so it shows no one more than they could query."""

    def __init__(self, access: Access, views: Views, screen: Screen) -> None:
        self._access = access
        self.screen = screen
        self._views = views
        self._expanded: dict[TableName, str] = {}
        self.tables: set[TableName] = set()
        """Those met so far, in the statement or in its views."""
        self.has_spliced = False

    def expand(self, sql: str, statement: kinds.Statement, within: tuple[TableName, ...] = ()) -> str:
        """The text is spliced and not generated again, so Trino gets the rest exactly as it was written."""
        replacements: dict[_Span, str] = {}
        mentions = [(node, table_name(node)) for node in tables_in(statement)]
        for _, name in mentions:
            self._access.require("select", name.catalog)
        for node, name in mentions:
            if query := self._query_of(name, within):
                if node.args.get("version"):
                    raise SqlError(f"{name} is a view, and only tables have earlier versions.")
                replacements |= _replacements(sql, node, name, f"(\n{query}\n)")
                continue
            self.tables.add(name)
            is_outermost = isinstance(statement, kinds.Query) and not within
            version = partial(_version_text, sql, node)
            if query := self.screen.query_for(node, name, version, is_outermost):
                replacements |= _replacements(sql, node, name, f"({query})", len(version()))
        self.has_spliced |= bool(replacements)
        for (start, end), text in sorted(replacements.items(), reverse=True):
            sql = sql[:start] + text + sql[end:]
            if len(sql) > _MAX_CHARACTERS:
                raise SqlError(
                    f"With its views written out, the statement is over {_MAX_CHARACTERS:,} characters."
                )
        return sql

    def _query_of(self, name: TableName, within: tuple[TableName, ...]) -> str | None:
        if name in within:
            raise SqlError(f"The view {name} would read itself: {' -> '.join(map(str, (*within, name)))}.")
        if name not in self._expanded and (view := self._views.find(name)):
            if len(within) >= _MAX_DEPTH:
                raise SqlError(f"Views are nested more than {_MAX_DEPTH} deep at {name}.")
            self._expanded[name] = self.expand(view.query, read_statement(view.query), (*within, name))
        return self._expanded.get(name)


def _replacements(
    sql: str, node: exp.Table, name: TableName, subquery: str, following: int = 0
) -> dict[_Span, str]:
    """`following` characters after the name go with it."""
    start, end = _span(node.parts)
    end += following
    if node.alias:
        return {(start, end): subquery}
    alias = quote_identifier(name.table)
    text = f"{subquery} {alias}"
    if keyword := _TABLE_KEYWORD.search(sql, 0, start):
        return {(keyword.start(), end): f"SELECT * FROM {text}"}
    # A subquery has no schema, so `schema.view.column` becomes `view.column`.
    qualifiers = {
        _span(column.parts[:-1]): alias
        for column in node.root().find_all(exp.Column)
        if (column.catalog or name.catalog, column.db, column.table) == name
    }
    return {(start, end): text} | qualifiers


def _version_text(sql: str, node: exp.Table) -> str:
    """The FOR ... AS OF that follows the name. The tree does not say where it ends, so each end is tried."""
    if not (version := node.args.get("version")):
        return ""
    rest = sql[_span(node.parts)[1] :]
    for word in islice(_WORD.finditer(rest), 4, _MAX_VERSION_WORDS) if not version.find(exp.Query) else ():
        with suppress(SqlError):
            tried = read_query(f"SELECT 1 FROM t{rest[: word.end()]}").find(exp.Version)
            if tried == version:
                return rest[: word.end()]
    raise SqlError(f"A policy governs {table_name(node)}, so a short constant must follow AS OF.")


def _span(parts: Sequence[exp.Expr]) -> _Span:
    return parts[0].meta["start"], parts[-1].meta["end"] + 1
