"""Column types that hold, order and give back on Postgres just what they do on SQLite."""

from __future__ import annotations

import json
from typing import Any

import sqlalchemy as sa

# Unicode keeps this code point for a program's own use.
_ESCAPE = "\uffff"


class _Text(sa.TypeDecorator[str]):
    """Postgres refuses a NUL, so it is escaped."""

    impl = sa.String(collation="C")
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace(f"{_ESCAPE}0", "\0").replace(f"{_ESCAPE}1", _ESCAPE)


class _JsonText(sa.TypeDecorator[Any]):
    """Postgres's own JSON types refuse some of what Python writes, such as NaN.

    So no query may look inside a JSON column, other than by a cast to text.
    """

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


TEXT = sa.String().with_variant(_Text(), "postgresql")
INTEGER = sa.Integer().with_variant(sa.BigInteger(), "postgresql")
JSON = sa.JSON(none_as_null=True).with_variant(_JsonText(), "postgresql")
