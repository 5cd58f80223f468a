"""Reads CREATE, ALTER, DROP and COMMENT."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal, TypeVar

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds
from airflow_nova.resources.statements.words import Words

T = TypeVar("T")
Kind = Literal["schema", "table", "view"]
_KINDS: dict[str, Kind] = {"SCHEMA": "schema", "TABLE": "table", "VIEW": "view"}
# Not `location` and its like, which would let a statement choose which files it writes.
_PROPERTIES = ("partitioning", "format")
_WITH_DATA = re.compile(r"\bWITH\s+(NO\s+)?DATA\Z", re.IGNORECASE)


def read_create(words: Words, read_query: Callable[[str], exp.Expr]) -> kinds.Statement:
    or_replace = words.take("OR", "REPLACE")
    kind = _kind(words, "CREATE")
    if_not_exists = kind != "view" and words.take("IF", "NOT", "EXISTS")
    if or_replace and (if_not_exists or kind == "schema"):
        raise SqlError("OR REPLACE goes with a table or a view, and not with IF NOT EXISTS; drop one.")
    if kind == "schema":
        return words.ending(kinds.CreateSchema(words.schema(), if_not_exists))
    name = words.table()
    columns = _listed(words, _column, ")") if kind == "table" and words.take("(") else []
    comment = words.string() if words.take("COMMENT") else None
    if kind == "view":
        words.take("SECURITY", "INVOKER")
        words.expect("AS")
        text = words.rest_trimmed()
        return kinds.CreateView(name, or_replace, read_query(text), text.lstrip(), comment)
    properties = dict(_listed(words, _property, ")")) if words.take("WITH", "(") else {}
    names = [column for column in columns if isinstance(column, str)]
    definitions = [column for column in columns if not isinstance(column, str)]
    query, data = None, None
    if words.take("AS"):
        text = words.rest_trimmed()
        data = _WITH_DATA.search(text)
        query = read_query(text[: data.start() if data else None])
    if definitions if query else names or not definitions:
        raise SqlError(
            "CREATE TABLE takes columns with types, or AS and a query, perhaps after a list of names."
        )
    with_data = not (data and data[1])
    return words.ending(
        kinds.CreateTable(
            name, or_replace, if_not_exists, definitions, query, names, with_data, comment, properties
        )
    )


def read_drop(words: Words) -> kinds.Statement:
    kind = _kind(words, "DROP")
    if_exists = words.take("IF", "EXISTS")
    name = words.schema() if kind == "schema" else words.table()
    cascade = kind == "schema" and not words.take("RESTRICT") and words.take("CASCADE")
    return words.ending(kinds.Drop(name, kind, if_exists, cascade))


def read_alter(words: Words) -> kinds.Statement:
    kind = _kind(words, "ALTER")
    if_exists = kind == "table" and words.take("IF", "EXISTS")
    name = words.schema() if kind == "schema" else words.table()
    if words.take("RENAME", "TO"):
        to = name._replace(schema=words.identifier()) if kind == "schema" else words.table(beside=name)
        if to.catalog != name.catalog:
            raise SqlError(f"A {kind} cannot move to another catalog; write the new name in {name.catalog}.")
        return words.ending(kinds.Rename(name, kind, if_exists, to))
    if kind != "table":
        words.fail("RENAME TO")
    if words.take("EXECUTE"):
        if not words.take("ROLLBACK_TO_SNAPSHOT", "("):
            raise SqlError(
                "Of ALTER TABLE EXECUTE, Nova runs rollback_to_snapshot; upkeep is `nova table optimize`."
            )
        words.take("SNAPSHOT_ID", "=", ">")
        snapshot_id = words.integer()
        words.expect(")")
        return words.ending(kinds.RollBack(name, snapshot_id))
    return words.ending(kinds.AlterTable(name, if_exists, _table_change(words)))


def read_comment(words: Words) -> kinds.Statement:
    words.expect("ON")
    kind: Literal["table", "view", "column"]
    if (word := words.one_of("TABLE", "VIEW", "COLUMN")) == "COLUMN":
        *table, column = words.dotted("catalog.schema.table.column")
        name, kind = TableName(*table), "column"
    else:
        name, kind, column = words.table(), "table" if word == "TABLE" else "view", ""
    words.expect("IS")
    return words.ending(
        kinds.Comment(name, kind, column or None, None if words.take("NULL") else words.string())
    )


def _table_change(
    words: Words,
) -> kinds.AddColumn | kinds.DropColumn | kinds.RenameColumn | kinds.SetColumnType | kinds.SetProperties:
    if words.take("ADD", "COLUMN"):
        if_not_exists, column = words.take("IF", "NOT", "EXISTS"), _column(words)
        return words.fail("a type") if isinstance(column, str) else kinds.AddColumn(column, if_not_exists)
    if words.take("DROP", "COLUMN"):
        if_exists = words.take("IF", "EXISTS")
        return kinds.DropColumn(words.identifier(), if_exists)
    if words.take("RENAME", "COLUMN"):
        if_exists, old = words.take("IF", "EXISTS"), words.identifier()
        words.expect("TO")
        return kinds.RenameColumn(old, words.identifier(), if_exists)
    if words.take("ALTER", "COLUMN"):
        name = words.identifier()
        words.expect("SET", "DATA", "TYPE")
        return kinds.SetColumnType(name, words.data_type())
    if words.take("SET", "PROPERTIES"):
        return kinds.SetProperties(dict(_listed(words, _property)))
    return words.fail("RENAME TO, ADD, DROP, RENAME or ALTER COLUMN, SET PROPERTIES or EXECUTE")


def _kind(words: Words, verb: str) -> Kind:
    if words.current.upper() not in _KINDS:
        raise SqlError(
            f"Nova does not run {verb} {words.current.upper()[:40]}; it has schemas, tables and views."
        )
    return _KINDS[words.one_of(*_KINDS)]


def _column(words: Words) -> kinds.ColumnDefinition | str:
    name = words.identifier()
    if words.current in (",", ")", ""):
        return name
    kind, not_null = words.data_type(), words.take("NOT", "NULL")
    return kinds.ColumnDefinition(name, kind, not_null, words.string() if words.take("COMMENT") else None)


def _property(words: Words) -> tuple[str, kinds.Property]:
    if (key := words.identifier()) not in _PROPERTIES:
        raise SqlError(f"Nova does not set the table property {key}; it sets {' and '.join(_PROPERTIES)}.")
    words.expect("=")
    if key == "partitioning":
        words.expect("ARRAY", "[")
        return key, [] if words.take("]") else _listed(words, Words.string, "]")
    if words.string().upper() != "PARQUET":
        raise SqlError("Nova's tables are Parquet; write format = 'PARQUET', or leave it out.")
    return key, "PARQUET"


def _listed(words: Words, read: Callable[[Words], T], *closing: str) -> list[T]:
    items = [read(words)]
    while words.take(","):
        items.append(read(words))
    words.expect(*closing)
    return items
