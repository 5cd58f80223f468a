"""A recipe's sources, nodes and targets as one drawing, which is checked and committed whole."""

from __future__ import annotations

from typing import Any

from pydantic import Field, JsonValue, ValidationError

from airflow_nova.control.caller import Caller
from airflow_nova.control.conflicts import StaleError
from airflow_nova.control.projects.snapshots import (
    Snapshot,
    entries_of,
    reads_same_data,
    tree_of,
    without_statistics,
)
from airflow_nova.control.projects.trees import Delta, Tree, delta_between
from airflow_nova.control.projects.views import Address, Saved
from airflow_nova.control.services import Services
from airflow_nova.resources.base import Model
from airflow_nova.resources.problems import Problem, problems_of
from airflow_nova.resources.recipe.checks import recipe_gaps, recipe_problems
from airflow_nova.resources.recipe.graph import graph_of
from airflow_nova.resources.recipe.library import node_library
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Source, Target
from airflow_nova.runtime.recipe import inspection

_SECTIONS = ("sources", "nodes", "targets")
Entries = dict[str, dict[str, JsonValue]]


class Drawing(Model):
    commit: str
    """The one that it was drawn from."""
    sources: Entries = Field(max_length=200)
    nodes: Entries = Field(max_length=200)
    targets: Entries = Field(max_length=200)


class RecipeView(Drawing):
    owner_group: str
    elements: list[str]
    kinds: list[dict[str, Any]]
    """The node library."""
    source_schema: dict[str, Any]
    target_schema: dict[str, Any]
    read_only: str | None
    """Why you cannot commit, if you cannot."""


class Finding(Model):
    path: list[str | int]
    message: str
    blocks_saving: bool
    """Otherwise it stands only in the way of a run."""


class Findings(Model):
    findings: list[Finding]
    columns: dict[str, dict[str, str]]
    """Of each source and node, and of each target's table as TARGET.TABLE, where they are known."""


def opened(services: Services, caller: Caller, at: Address) -> RecipeView:
    commits = services.projects.commits
    head = commits.open(caller, at)
    is_bound = commits.restricts(caller, head.project)
    return RecipeView(
        commit=head.commit,
        **_drawn(head.recipe, commits.shown(caller, head.project, head.snapshot.tree)),
        owner_group=head.project.owner_group,
        elements=sorted(head.recipe.elements),
        kinds=[kind.describe() for kind in node_library(head.recipe).values()],
        source_schema=Source.model_json_schema(),
        target_schema=Target.model_json_schema(),
        read_only="one of this project's policies binds you" if is_bound else None,
    )


def check(services: Services, caller: Caller, at: Address, drawing: Drawing) -> Findings:
    sources = services.projects.sources
    head = sources.open_unbound(caller, at, "change its recipe")
    try:
        Recipe.model_validate(drawing.model_dump(include=set(_SECTIONS)))
    except ValidationError as error:
        return Findings(findings=_findings([*problems_of(error, Recipe)], blocks_saving=True), columns={})
    base = sources.commits.open(caller, at, drawing.commit).snapshot
    recipe = head.snapshot.changed(_change(base, head.snapshot, drawing)).recipe
    if problems := recipe_problems(recipe):
        return Findings(findings=_findings(problems, blocks_saving=True), columns={})
    points = sources.in_worker(inspection.data_points, recipe, sources.reach(caller, head, []))
    problems_at = {point.name: point.problem for point in points if point.role != "load"}
    # A node repeats the problem of the one before it.
    first = [
        Problem(("nodes", point.name), problem.removeprefix(f"node {point.name}: "))
        for point in points
        if (problem := problems_at.get(point.name)) and problem not in map(problems_at.get, point.inputs)
    ]
    return Findings(
        findings=_findings(recipe_gaps(recipe) or first, blocks_saving=False),
        columns={point.name: point.columns for point in points if point.columns is not None},
    )


def commit(services: Services, caller: Caller, at: Address, drawing: Drawing, message: str) -> Saved:
    sources = services.projects.sources
    head = sources.open_unbound(caller, at, "change its recipe").snapshot
    base = sources.commits.open(caller, at, drawing.commit).snapshot
    sources.require_compiles(head.recipe, head.changed(_change(base, head, drawing)).recipe)
    return sources.commits.edit(caller, at, lambda head: _change(base, head, drawing), message)


def _findings(problems: list[Problem], *, blocks_saving: bool) -> list[Finding]:
    return [Finding(path=[*path], message=text, blocks_saving=blocks_saving) for path, text in problems]


def _drawn(recipe: Recipe, tree: Tree) -> dict[str, Any]:
    """A recipe with no nodes is drawn with the chain that it runs."""
    chain = tree_of(Recipe.model_construct(nodes=graph_of(recipe)))
    whole = {**without_statistics(tree), **chain}
    return {section: dict(whole.get(section, {})) for section in _SECTIONS}


def _change(base: Snapshot, head: Snapshot, drawing: Drawing) -> Delta:
    """What the drawing changed since its commit, as a change to the head. Others' changes stay."""
    before, now = _drawn(base.recipe, base.tree), _drawn(head.recipe, head.tree)
    wanted = delta_between(before, drawing.model_dump(include=set(_SECTIONS)))
    delta: dict[str, dict[str, Any]] = {section: dict(wanted.get(section, {})) for section in _SECTIONS}
    for section, entries in delta.items():
        for name, entry in entries.items():
            if now[section].get(name) not in (before[section].get(name), entry):
                raise StaleError(
                    f"someone changed {name} since you opened the canvas; discard your changes to see theirs"
                )
    # The first change to a chain that was only implied writes all of it down.
    if delta["nodes"] and not head.recipe.nodes:
        delta["nodes"] = now["nodes"] | delta["nodes"]
    for name, source in delta["sources"].items():
        old = head.tree.get("sources", {}).get(name, {})
        if source and "analysis" in old and reads_same_data(source, old):
            delta["sources"][name] = source | {"analysis": old["analysis"]}
    removed = {name for name, source in delta["sources"].items() if source is None}
    mapped = entries_of(head.recipe).get("mappings", {})
    return delta | {"mappings": {key: None for key in mapped if key.partition("/")[0] in removed}}
