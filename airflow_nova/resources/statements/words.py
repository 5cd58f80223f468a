"""Reads a statement word by word, for the forms that sqlglot does not parse."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NoReturn, TypeVar

from sqlglot import exp
from sqlglot.errors import SqlglotError

from airflow_nova.errors import SqlError
from airflow_nova.resources.base import NOT_TEXT
from airflow_nova.resources.names import TableName
from airflow_nova.settings import DEFAULT_CATALOG

T = TypeVar("T")
_SPACE = re.compile(r"(?:\s+|--[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(r"""'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|\w+|\S""")
_MAX_TYPE_DEPTH = 20
_TYPE_ENDS = ("NOT", "COMMENT", ",", ")", ";", "")


class Words:
    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._position = 0
        self.current = ""
        self._advance()

    def rest(self) -> str:
        """The statement with all that was read blanked out, so that the rest keeps its lines and offsets."""
        start = self._position - len(self.current)
        return re.sub(r"[^\n]", " ", self._sql[:start]) + self._sql[start:]

    def rest_trimmed(self) -> str:
        """Like `rest`, but without the semicolons and comments that end it. Reads to the end."""
        text, end = self.rest(), 0
        while self.current:
            end = end if self.current == ";" else self._position
            self._advance()
        return text[:end]

    def take(self, *words: str) -> bool:
        """Move past these keywords or signs if all of them come next."""
        start = self._position, self.current
        for word in words:
            if self.current.upper() != word:
                self._position, self.current = start
                return False
            self._advance()
        return True

    def expect(self, *words: str) -> None:
        if not self.take(*words):
            self.fail(" ".join(words))

    def one_of(self, *words: str) -> str:
        return next((word for word in words if self.take(word)), None) or self.fail(" or ".join(words))

    def identifier(self) -> str:
        if not re.fullmatch(r'[A-Za-z_]\w*|".+"', self.current, re.DOTALL):
            self.fail("a name")
        word = self._text()
        return (word[1:-1].replace('""', '"') if word[0] == '"' else word).lower()

    def string(self) -> str:
        if len(self.current) < 2 or self.current[0] != "'":
            self.fail("text in single quotes")
        return self._text()[1:-1].replace("''", "'")

    def integer(self) -> int:
        sign = -1 if self.take("-") else 1
        if not re.fullmatch(r"[0-9]{1,19}", self.current):
            self.fail("a whole number")
        return sign * int(self._advance())

    def dotted(self, form: str, defaults: Sequence[str] = (DEFAULT_CATALOG,)) -> list[str]:
        """The parts of a name of this form, such as `catalog.schema`. `defaults` stand for its first ones."""
        parts = [self.identifier()]
        while self.take("."):
            parts.append(self.identifier())
        wanted = form.count(".") + 1
        if not wanted - len(defaults) <= len(parts) <= wanted:
            raise SqlError(f"{'.'.join(parts)} is not a full name; write {form}.")
        return [*defaults[: wanted - len(parts)], *parts]

    def table(self, beside: TableName | None = None) -> TableName:
        return TableName(*self.dotted("catalog.schema.table", beside[:2] if beside else [DEFAULT_CATALOG]))

    def schema(self) -> TableName:
        catalog, schema = self.dotted("catalog.schema")
        return TableName(catalog, schema, "")

    def data_type(self) -> exp.DataType:
        words: list[str] = []
        depth = 0
        while self.current and (depth or self.current.upper() not in _TYPE_ENDS):
            depth += (self.current == "(") - (self.current == ")")
            if depth > _MAX_TYPE_DEPTH:
                raise SqlError(f"A type is nested more than {_MAX_TYPE_DEPTH} deep; flatten it.")
            words.append(self._text())
        try:
            return exp.DataType.build(" ".join(words), dialect="trino")
        except SqlglotError:
            raise SqlError(f"{' '.join(words)[:200]!r} is not a type.") from None

    def ending(self, statement: T) -> T:
        """Passes the statement on, if nothing follows it."""
        while self.take(";"):
            pass
        if self.current:
            self.fail("the end of the statement")
        return statement

    def fail(self, expected: str) -> NoReturn:
        line = self._sql.count("\n", 0, self._position) + 1
        raise SqlError(f"line {line}: expected {expected}, found {self.current[:80] or 'nothing'}.")

    def _text(self) -> str:
        """A name or a comment, which is stored, and so must be valid UTF-8."""
        if NOT_TEXT.search(self.current):
            raise SqlError("A name or a comment holds NUL or half of a surrogate pair; remove it.")
        return self._advance()

    def _advance(self) -> str:
        left = self.current
        space = _SPACE.match(self._sql, self._position)
        token = _TOKEN.match(self._sql, space.end() if space else self._position)
        self.current, self._position = (token[0], token.end()) if token else ("", len(self._sql))
        return left
