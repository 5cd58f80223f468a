"""A recipe in both its forms: as models for the services, and as a tree for the history."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from airflow_nova.control.projects.trees import Delta, Tree, applied, delta_between
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.resources.problems import closest, validated
from airflow_nova.resources.recipe.elements import Element, ElementVersion
from airflow_nova.resources.recipe.model import Recipe

Entry = TypeVar("Entry")
_FIELDS = {field.alias or name: name for name, field in Recipe.model_fields.items()}
_VERSION_KEYS = ("version", "history")
_BESIDE_THE_DATA = {"description", "invalid", "analysis"}


@dataclass(frozen=True)
class Snapshot:
    recipe: Recipe
    tree: Tree

    @classmethod
    def of(cls, tree: Tree) -> Snapshot:
        return cls(validated(Recipe, document_of(tree)), tree)

    def changed(self, delta: Delta) -> Snapshot:
        """Entries may be models or plain data. Only they are validated, and the rest is shared.

        An element that exists gets its next version, whatever the entry says of that.
        """
        recipe = validated(Recipe, document_of(applied(entries_of(self.recipe), delta)))
        revised = {
            name: self.recipe.elements[name].revised(_content(recipe.elements[name]))
            for name in delta.get("elements", {}).keys()
            & self.recipe.elements.keys()
            & recipe.elements.keys()
        }
        recipe = recipe.model_copy(update={"elements": recipe.elements | revised})
        entries = entries_of(recipe)
        plain = {
            section: {name: _plain(entries.get(section, {}).get(name)) for name in names}
            for section, names in delta.items()
        }
        return Snapshot(recipe, applied(self.tree, plain))

    def replaced(self, tree: Tree) -> Snapshot:
        return self.changed(delta_between(self.tree, tree))


def entry_of(entries: Mapping[str, Entry], noun: str, name: str) -> Entry:
    if name not in entries:
        raise NotFoundError(f"the recipe has no {noun} {name[:80]!r}; {closest(name[:80], entries)}")
    return entries[name]


def entries_of(recipe: Recipe) -> Tree:
    """A mapping is an entry by itself, named SOURCE/COLUMN. The description is one with no name."""
    sections = {section: getattr(recipe, field) for section, field in _FIELDS.items()}
    sections["description"] = {"": recipe.description} if recipe.description else {}
    sections["mappings"] = {
        f"{source}/{column}": mapping
        for source, mappings in recipe.mappings.items()
        for column, mapping in mappings.items()
    }
    return {section: entries for section, entries in sections.items() if entries}


def tree_of(recipe: Recipe) -> Tree:
    return {
        section: {name: _plain(entry) for name, entry in entries.items()}
        for section, entries in entries_of(recipe).items()
    }


def document_of(tree: Tree) -> dict[str, Any]:
    """As a file spells the recipe."""
    document: dict[str, Any] = {section: tree[section] for section in _FIELDS if section in tree}
    if "description" in tree:
        document["description"] = tree["description"][""]
    if "mappings" in tree:
        document["mappings"] = {}
        for name, mapping in tree["mappings"].items():
            source, _, column = name.partition("/")
            document["mappings"].setdefault(source, {})[column] = mapping
    return document


def without_versions(tree: Tree) -> Tree:
    """Each branch numbers an element's versions for itself, so the numbers are not compared or merged."""
    return without(tree, "elements", *_VERSION_KEYS)


def without_statistics(tree: Tree) -> Tree:
    return without(tree, "sources", "analysis")


def without_bulk(tree: Tree) -> Tree:
    return without(without_statistics(tree), "elements", "history")


def reads_same_data(source: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """An analysis holds only for the data that it was made from."""
    return all(source.get(key) == other.get(key) for key in {*source, *other} - _BESIDE_THE_DATA)


def without(tree: Tree, section: str, *fields: str) -> Tree:
    trimmed = {
        name: {field: value for field, value in entry.items() if field not in fields}
        for name, entry in tree.get(section, {}).items()
        if any(field in entry for field in fields)
    }
    return applied(tree, {section: trimmed})


def _content(element: Element) -> dict[str, Any]:
    return element.model_dump(include=set(ElementVersion.model_fields))


def _plain(entry: BaseModel | str | None) -> Mapping[str, Any] | str | None:
    if not isinstance(entry, BaseModel):
        return entry
    plain = entry.model_dump(mode="json", exclude_defaults=True)
    try:
        json.dumps(plain, allow_nan=False)
    except ValueError:
        raise ConfigError("a recipe cannot hold NaN or an infinite number; give it as text") from None
    return plain
