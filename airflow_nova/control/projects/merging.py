"""Merges two recipes. A conflict is a field that both changed, or a fault that arises only from both."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from airflow_nova.control.projects.snapshots import Snapshot, without_versions
from airflow_nova.control.projects.trees import Clash, Side, delta_between, merged
from airflow_nova.control.projects.views import Conflict
from airflow_nova.errors import ConfigError
from airflow_nova.resources.recipe.checks import recipe_problems


def merge_recipes(
    base: Snapshot, into: Snapshot, source: Snapshot, choices: Mapping[str, Side]
) -> Snapshot | list[Conflict]:
    ours = without_versions(into.tree)
    tree, clashes = merged(without_versions(base.tree), ours, without_versions(source.tree), choices)
    if clashes:
        return list(map(_conflict, clashes))
    delta = dict(delta_between(ours, tree))
    # An element that is new here brings its versions along.
    delta["elements"] = {
        name: entry if name in into.recipe.elements else source.recipe.elements[name]
        for name, entry in delta.get("elements", {}).items()
    }
    try:
        result = into.changed(delta)
    except ConfigError as error:
        path, _, problem = str(error).partition(": ")
        return [_invalid_together(path.replace(".", "/"), problem)]
    problems = recipe_problems(result.recipe)
    return [_invalid_together("/".join(map(str, each.path)), each.message) for each in problems] or result


def _conflict(clash: Clash) -> Conflict:
    is_removal = not clash.place.field and None in (clash.ours, clash.theirs)
    return Conflict(
        path=str(clash.place),
        problem="one side removed it, and the other changed it" if is_removal else "the two sides differ",
        base=_shown(clash, clash.base),
        into=_shown(clash, clash.ours),
        source=_shown(clash, clash.theirs),
    )


def _shown(clash: Clash, value: Any) -> Any:
    """Statistics are no help in choosing a side, and a table's policy may keep them from whoever merges."""
    if clash.place.section != "sources" or not isinstance(value, dict):
        return value
    return (
        None if clash.place.field == "analysis" else {key: value[key] for key in value if key != "analysis"}
    )


def _invalid_together(path: str, problem: str) -> Conflict:
    return Conflict(
        path=path, problem=f"the two sides' changes are not valid together, so edit one: {problem}"
    )
