"""What a statement in the log may have done to the followed tables."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
    (?: /\*M?!\d* | \*/ | /\*.*?\*/ | (?:\#|--\s)[^\n]* )  # What is inside /*! */ runs.
  | ( `(?:[^`]|``)*+` | "(?:[^"\\]|\\.|"")*+" | '(?:[^'\\]|\\.)*+' | [\w$\x80-\U0010ffff]+ | \S )
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "LOAD", "WITH", "SELECT", "DO", "CALL")
_BEFORE_A_TABLE = ("TABLE", "RENAME", "TO", "AS", "EXISTS")
_TABLE_DDL = re.compile(r"(ALTER (ONLINE |IGNORE )*|RENAME |DROP |CREATE OR REPLACE )TABLES? ")
_DATABASE_DDL = re.compile(r"(DROP|CREATE OR REPLACE) (DATABASE|SCHEMA) ")
_NAME = r"(?:\S+ \. )?\S+"
_INDEX_CLAUSE = (
    r"(ADD (UNIQUE |FULLTEXT |SPATIAL )?(INDEX|KEY) (\S+ )?\( ([^()]|\( \d+ \))+ \)|DROP (INDEX|KEY) \S+"
    r"|(ALGORITHM|LOCK|AUTO_INCREMENT|COMMENT) (= )?\S+|(DISABLE|ENABLE) KEYS)"
)
_LEAVES_ROWS = re.compile(rf"ALTER (ONLINE )?TABLE {_NAME} {_INDEX_CLAUSE}( , {_INDEX_CLAUSE})*( ;)?")
_UNREADABLE = "\ufffd"


class Effect(NamedTuple):
    truncated: Collection[str] = ()
    altered: Collection[str] = ()
    written: Collection[str] = ()
    """Their rows were changed by a statement that the log has in place of the rows."""
    exposed: Collection[str] = ()
    """Such a statement may have reached them through a trigger, a view or a function."""


class Followed:
    def __init__(self, database: str, tables: Collection[str], *, ignores_case: bool) -> None:
        self._fold = str.lower if ignores_case else str
        self._database = self._fold(database)
        self._tables = {self._fold(table): table for table in tables}

    def find(self, database: str, table: str) -> str | None:
        return self._tables.get(self._fold(table)) if self._fold(database) == self._database else None

    def effect(self, statement: str, current_database: str) -> Effect:
        tokens = [token for token in _TOKEN.findall(statement) if token]
        words = ["?" if token[0] in "`\"'" else token.upper() for token in tokens]
        if words[:2] == ["SET", "STATEMENT"] and "FOR" in words:
            start = words.index("FOR") + 1
            tokens, words = tokens[start:], words[start:]
        if not words:
            return Effect()
        names, shape = [_unquoted(token) for token in tokens], " ".join(words)
        everything = set(self._tables.values())
        mentions_database = self._database in map(self._fold, names)
        # A statement comes in its client's encoding, so a name that is not ASCII may not be recognised.
        garbled = {t for t in everything if _UNREADABLE in statement and not (t + self._database).isascii()}

        def named(after: Collection[str] | None = None) -> set[str]:
            found = set()
            for index in range(1, len(names)):
                if words[index - 1] != "." and (after is None or words[index - 1] in after):
                    is_qualified = words[index + 1 : index + 2] == ["."] and index + 2 < len(names)
                    qualified = self.find(names[index], names[index + 2]) if is_qualified else None
                    found.add(qualified if is_qualified else self.find(current_database, names[index]))
            return {table for table in found if table is not None}

        if words[0] == "TRUNCATE":
            return Effect(truncated=named(("TRUNCATE", "TABLE")), altered=garbled)
        if words[0] in _WRITES:
            is_near = mentions_database or self._fold(current_database) == self._database
            return Effect(written=named(), exposed=everything - named() if is_near else garbled)
        if _DATABASE_DDL.match(shape):
            return Effect(altered=everything if mentions_database else garbled)
        if _TABLE_DDL.match(shape) and not _LEAVES_ROWS.fullmatch(shape):
            return Effect(
                altered=named(None if words[0] in ("RENAME", "DROP") else _BEFORE_A_TABLE) | garbled
            )
        return Effect()


def _unquoted(token: str) -> str:
    quote = token[0]
    return token[1:-1].replace(quote * 2, quote) if quote in '`"' else token
