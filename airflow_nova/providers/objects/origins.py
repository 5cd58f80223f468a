"""Where each table's rows came from. It is kept beside the lake, and written before the rows are."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

import msgspec

from airflow_nova.providers.objects.locations import open_lake_objects
from airflow_nova.providers.objects.policies import Rule
from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.settings import Settings

STAGING_PREFIX = "nova_staging_"
"""Of the tables in which Trino holds the rows of one write. They have no record."""
_HAS_RULES = "has-rules"
ColumnMap = dict[str, frozenset[str]]
"""From a column of the origin to columns of the table."""


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a table holds of one dataset, through however many tables lie between the two."""

    dataset: str
    feeds: ColumnMap = {}
    """The columns computed from each column that the dataset had."""
    copies: ColumnMap = {}
    """The columns that hold the very value which it has in every row of the dataset behind their row."""
    steers: frozenset[str] = frozenset()
    """The dataset's columns that chose which rows there are."""
    is_untraced: bool = False
    """Any of its values may be anywhere."""
    rules: frozenset[Rule] = frozenset()
    """Those of a recipe that no server keeps, which travel with its data."""


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    table: tuple[str, str, str]
    current: tuple[Origin, ...] = ()
    earlier: tuple[Origin, ...] = ()
    """Of the rows that were replaced, which time travel still reads."""
    mirrors: tuple[str, str, str] | None = None
    """A table whose rows it holds too, under the same column names."""
    opened: frozenset[str] = frozenset()
    """The gaps that an administrator has accepted."""


class Records:
    def __init__(self, settings: Settings) -> None:
        self._objects = open_lake_objects(settings, "_origins")

    def find(self, name: TableName) -> Record:
        return _record(name, self._objects.read_if_exists(_key(name)))

    def all(self) -> Iterator[Record]:
        for key, _ in self._objects.under(""):
            if key != _HAS_RULES and (content := self._objects.read_if_exists(key)):
                yield _decoded(content)

    def any_has_rules(self) -> bool:
        return self._objects.exists(_HAS_RULES)

    def change(self, name: TableName, change: Callable[[Record], Record]) -> Record:
        """Returns the record as it was."""
        before = self.find(name)
        if change(before) == before:
            return before

        def changed(content: bytes) -> bytes:
            after = change(_record(name, content))
            if any(origin.rules for origin in after.current) and not self.any_has_rules():
                self._objects.write(_HAS_RULES, [])
            return b"" if after == _blank(name) else msgspec.json.encode(after)

        return _record(name, self._objects.change(_key(name), changed))

    def put(self, record: Record) -> None:
        self.change(TableName(*record.table), lambda _: record)

    def remove(self, name: TableName) -> None:
        self.put(_blank(name))


def _record(name: TableName, content: bytes | None) -> Record:
    return _decoded(content) if content else _blank(name)


def _blank(name: TableName) -> Record:
    return Record((name.catalog, name.schema, name.table))


def _key(name: TableName) -> str:
    return digest_of("\0".join(name).encode(errors="replace")) + ".json"


@lru_cache(maxsize=256)
def _decoded(content: bytes) -> Record:
    return msgspec.json.decode(content, type=Record)
