"""The policies in force. They are an object, not a table of the store, because every task must read them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from airflow_nova.providers.objects.locations import open_objects
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.settings import Settings

_KEY = "policies.json"


class MaskRule(msgspec.Struct, frozen=True, omit_defaults=True):
    columns: tuple[str, ...]
    expression: str | None = None
    unless: str | None = None


class Mapped(msgspec.Struct, frozen=True):
    """On a project's main branch, this column of a source feeds this element."""

    dataset: str
    element: str
    column: str


class Rule(msgspec.Struct, frozen=True, omit_defaults=True):
    """An active policy that has passed its checks, with its names in lower case."""

    name: str
    digest: str
    """Changes with what the policy hides, and from whom."""
    datasets: tuple[str, ...]
    """Tables, or a project's sources. A last part `*` stands for all."""
    roles: frozenset[str] = frozenset()
    exempt: frozenset[str] = frozenset()
    row_filter: str | None = None
    masks: tuple[MaskRule, ...] = ()
    author_is_bound: bool = False
    """Another policy masked columns from its author, who must not learn them from what this one filters."""
    mapped: tuple[Mapped, ...] = ()
    """For the elements that it masks. Another commit may call them otherwise, or leave them out."""

    def columns_behind(self, element: str, dataset: str) -> set[str]:
        """A source that main lacks may be any of main's under another name."""
        own = [each for each in self.mapped if each.dataset == dataset]
        return {each.column for each in own or self.mapped if each.element == element}


@dataclass(frozen=True, eq=False)
class Book:
    digest: str
    rules: tuple[Rule, ...]


def read_book(settings: Settings) -> Book:
    return _decoded(open_objects(settings).read_if_exists(_KEY) or b"[]")


def is_published(settings: Settings, rules: Iterable[Rule]) -> bool:
    return digest_of(_encoded(rules)) == read_book(settings).digest


def write_book(settings: Settings, rules: Iterable[Rule]) -> None:
    """Callers take turns by holding a write transaction of the store."""
    rules = list(rules)
    if not is_published(settings, rules):
        open_objects(settings).write(_KEY, [_encoded(rules)])


def _encoded(rules: Iterable[Rule]) -> bytes:
    return msgspec.json.encode(list(rules), order="sorted")


@lru_cache(maxsize=2)
def _decoded(content: bytes) -> Book:
    return Book(digest_of(content), msgspec.json.decode(content, type=tuple[Rule, ...]))
