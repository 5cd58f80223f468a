"""Names of tables and columns in the lake."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from airflow_nova.errors import ConfigError, DataError

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
CATALOG_NAME = "[a-z][a-z0-9]{0,39}"
_TABLE_NAME = re.compile(rf"({CATALOG_NAME})\.(\w+)\.(\w+)")


class TableName(NamedTuple):
    catalog: str
    schema: str
    table: str

    @classmethod
    def parse(cls, text: str) -> TableName:
        match = _TABLE_NAME.fullmatch(text.lower())
        if match is None:
            raise ConfigError(f"{text!r} is not a table name; write catalog.schema.table")
        return cls(*match.groups())

    @classmethod
    def parse_pattern(cls, text: str) -> TableName:
        """Like `parse`, but the table may be `*`."""
        every = text.endswith(".*")
        return cls.parse(text[:-1] + "any")._replace(table="*") if every else cls.parse(text)

    def __str__(self) -> str:
        return ".".join(self)

    @property
    def subject(self) -> TableName:
        """`orders` for a metadata table such as `orders$snapshots`, and otherwise itself."""
        return self._replace(table=self.table.partition("$")[0])

    @property
    def sql(self) -> str:
        return ".".join(quote_identifier(part) for part in self)


def quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A string literal of standard SQL, where a backslash is no escape."""
    return "'" + text.replace("'", "''") + "'"


def snake_case(name: str) -> str:
    """`InvoiceID` and `Invoice Id` both become `invoice_id`. Letters of any script are kept."""
    spaced = _WORD_BOUNDARY.sub("_", unicodedata.normalize("NFC", name)).lower()
    # Combining marks are part of a word in many scripts, though `\w` does not match them.
    kept = "".join(c if c.isalnum() or unicodedata.category(c)[0] == "M" else " " for c in spaced)
    prefix = "_" if name.startswith("_") else ""
    return prefix + "_".join(kept.split())


def lake_names(names: Iterable[str], what: str) -> list[str]:
    """The snake-case form of each name. `what` ("columns of orders") opens the message of a collision."""
    originals: dict[str, str] = {}
    for name in names:
        converted = snake_case(name)
        if not converted:
            raise DataError(f"{what}: the name {name!r} has no letter or digit; rename or exclude it")
        if converted in originals:
            raise DataError(
                f"{what}: {originals[converted]!r} and {name!r} would both be named {converted}; "
                "rename or exclude one"
            )
        originals[converted] = name
    return list(originals)
