"""What differs between systems in their catalogs, types and SQL. Nothing here opens a connection."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import pyarrow as pa
import sqlglot
from sqlglot import exp
from sqlglot.errors import TokenError
from sqlglot.tokens import TokenType

from airflow_nova.errors import ConfigError

TEXT = pa.large_string()
BINARY = pa.large_binary()
TIME = pa.time64("us")
TIMESTAMP = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
_MOST_DIGITS = 38
_MOST_LISTED = 500


class Declared(NamedTuple):
    """A column as the catalog gives it."""

    name: str
    native: str
    precision: int | None = None
    scale: int | None = None
    is_nullable: bool = True
    key_position: int | None = None
    """Only in a primary key that the system enforces."""


class Reading(NamedTuple):
    """Drivers round or clamp many numbers and times, so the server prints those, and Nova parses the text."""

    type: pa.DataType
    template: str = "{0}"
    """What is selected, with the column in the braces."""


class Dialect(ABC):
    title: str
    sqlglot_name: str

    def __init__(self, schema: str) -> None:
        self.schema = schema

    @abstractmethod
    def tables_sql(self) -> str:
        """Gives each one's name, and 1 for a base table."""

    @abstractmethod
    def columns_sql(self, tables: Collection[str]) -> str:
        """Gives the table's name and the fields of `Declared`, in the columns' order."""

    @abstractmethod
    def reading(self, column: Declared) -> Reading | None:
        """None for a type that cannot be read."""

    def moment(self, value: date, column: Declared) -> str:
        """A literal to compare the column with. A datetime is naive, and in UTC if the column has zones."""
        reading = self.reading(column)
        zone = "+00:00" if reading and reading.type == INSTANT else ""
        return f"CAST('{value}{zone}' AS {column.native})"

    def ordered(self, sql: str) -> str:
        """A date or timestamp in a form that sorts by time."""
        return sql

    def extreme(self, function: str, column: Declared, reading: Reading) -> str:
        return reading.template.format(f"{function}({self.quote(column.name)})")

    def table(self, name: str) -> str:
        return f"{self.quote(self.schema)}.{self.quote(name)}"

    def quote(self, name: str) -> str:
        return exp.to_identifier(name, quoted=True).sql(self.sqlglot_name)

    def text(self, value: str) -> str:
        return exp.Literal.string(value).sql(self.sqlglot_name)

    def among(self, column: str, tables: Collection[str]) -> str:
        """Lists have limits, so with many tables the whole schema is asked for."""
        return (
            f"{column} IN ({', '.join(map(self.text, tables))})" if len(tables) <= _MOST_LISTED else "1 = 1"
        )

    def condition(self, where: str, table: str) -> str:
        """A user's filter, which cannot leave its brackets."""
        refusal = ConfigError(f"{table}: `where` is not one condition; check its brackets and quotes")
        try:
            tokens = sqlglot.tokenize(where, self.sqlglot_name)
        except TokenError:
            raise refusal from None
        depth = 0
        for token in tokens:
            depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(token.token_type, 0)
            if depth < 0 or token.token_type == TokenType.SEMICOLON:
                raise refusal
        if depth:
            raise refusal
        return f"(\n{where}\n)"


def number_type(precision: int | None, scale: int | None) -> pa.DataType:
    """Text where no decimal holds every value that the declaration allows."""
    if precision is None or scale is None:
        return TEXT
    digits = max(precision, scale) if scale >= 0 else precision - scale
    if not 0 < digits <= _MOST_DIGITS:
        return TEXT
    return pa.decimal128(digits, max(scale, 0))


def whole_number_type(precision: int | None, scale: int | None) -> pa.DataType:
    """For systems whose integers are all declared as numbers with no fraction."""
    kind = number_type(precision, scale)
    return pa.int64() if pa.types.is_decimal(kind) and kind.scale == 0 and kind.precision <= 18 else kind
