"""A recipe as plain data, by section and name: its deltas, its diffs and the three-way merge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

Tree = Mapping[str, Mapping[str, Any]]
"""Never changed in place, so that commits can share what they have in common. No section is empty."""
Delta = Mapping[str, Mapping[str, Any]]
"""The entries to set. None removes one."""
Side = Literal["ours", "theirs"]
_NONE: Mapping[str, Any] = {}


class Place(NamedTuple):
    section: str
    name: str
    field: str = ""

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Difference(NamedTuple):
    """None stands for an entry that is absent, or a field at its default."""

    place: Place
    before: Any
    after: Any


class Clash(NamedTuple):
    place: Place
    base: Any
    ours: Any
    theirs: Any


def applied(tree: Tree, delta: Delta) -> Tree:
    result = dict(tree)
    for section, entries in delta.items():
        both = {**tree.get(section, _NONE), **entries}
        result[section] = {name: entry for name, entry in both.items() if entry is not None}
    return {section: entries for section, entries in result.items() if entries}


def delta_between(before: Tree, after: Tree) -> Delta:
    delta: dict[str, dict[str, Any]] = {}
    for (section, name, _), _, entry in _changed_entries(before, after):
        delta.setdefault(section, {})[name] = entry
    return delta


def differences(before: Tree, after: Tree) -> Iterator[Difference]:
    """An entry that both have is compared field by field."""
    for place, old, new in _changed_entries(before, after):
        if isinstance(old, dict) and isinstance(new, dict):
            for field in _changed_keys(old, new):
                yield Difference(place._replace(field=field), old.get(field), new.get(field))
        else:
            yield Difference(place, old, new)


def merged(base: Tree, ours: Tree, theirs: Tree, choices: Mapping[str, Side]) -> tuple[Tree, list[Clash]]:
    """Where both changed the same field differently and `choices` names no side, ours stays.

    A field is merged whole: the order of an element's rules, say, holds only as one side left it.
    """
    clashes: list[Clash] = []

    def choose(place: Place, old: Any, our: Any, their: Any) -> Any:
        if our in (old, their):
            return their
        if their == old:
            return our
        if not place.field and all(isinstance(entry, dict) for entry in (old, our, their)):
            fields = {
                field: choose(place._replace(field=field), old.get(field), our.get(field), their.get(field))
                for field in our | their
            }
            return {field: value for field, value in fields.items() if value is not None}
        if str(place) not in choices:
            clashes.append(Clash(place, old, our, their))
        return their if choices.get(str(place)) == "theirs" else our

    delta: dict[str, dict[str, Any]] = {}
    for place, old, their in _changed_entries(base, theirs):
        our = ours.get(place.section, _NONE).get(place.name)
        delta.setdefault(place.section, {})[place.name] = choose(place, old, our, their)
    return applied(ours, delta), clashes


def _changed_entries(before: Tree, after: Tree) -> Iterator[Difference]:
    for section in _changed_keys(before, after):
        old, new = before.get(section, _NONE), after.get(section, _NONE)
        for name in _changed_keys(old, new):
            yield Difference(Place(section, name), old.get(name), new.get(name))


def _changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        key for key in {**old, **new} if old.get(key) is not new.get(key) and old.get(key) != new.get(key)
    ]
