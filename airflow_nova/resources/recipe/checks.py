"""What is wrong with a recipe, and what it still lacks to run."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain, islice

from pydantic import ValidationError

from airflow_nova.resources.problems import KeyPath, Problem, closest, problems_of
from airflow_nova.resources.recipe.graph import graph_of, landings, running_nodes, saved_targets, tables_of
from airflow_nova.resources.recipe.library import (
    SAVE_KINDS,
    SOURCE_KIND,
    EnrichmentParams,
    NodeKind,
    SaveParams,
    first_kind,
    installed_kinds,
    node_library,
)
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.rules import STANDARD_RULES

_LINK_ADVICE: dict[str | None, str] = {
    "raw": "put a processing_rules node between",
    "items": "put an extracted_load node between",
}


def recipe_problems(recipe: Recipe) -> list[Problem]:
    """Contradictions, which no stored recipe should have. At most a hundred, as advice takes time."""
    found = chain(_dangling_names(recipe), _mappings(recipe), _nodes(recipe), _bindings(recipe))
    return list(islice(found, 100))


def recipe_gaps(recipe: Recipe) -> list[Problem]:
    """What a recipe without problems lacks before it can run, the next step first."""
    if not recipe.sources:
        return [Problem(("sources",), "there is no source; add one")]
    if not recipe.elements:
        return [Problem(("elements",), "there is no element; create those that the sources should feed")]
    if not any(map(recipe.mappings_of, recipe.sources)):
        return [Problem(("mappings",), "no column is mapped; map a source's columns to elements")]
    if not recipe.targets:
        return [Problem(("targets",), "there is no target; add one")]
    nodes = running_nodes(recipe)
    if not nodes:
        return [
            Problem(("nodes",), "no node saves to a target; assemble the chain for a source and a target")
        ]
    gaps = []
    for name, node in nodes.items():
        if not node.inputs:
            gaps.append(Problem(("nodes", name, "inputs"), "nothing links to this node; give it an input"))
        gaps += [
            Problem(("mappings", source), "none of this source's columns is mapped; map one, or unlink it")
            for source in node.inputs
            if source in recipe.sources and not recipe.mappings_of(source)
        ]
    return gaps + [
        Problem(("targets", target), "nothing lands here; give it a `table`, or bind elements to it")
        for target in saved_targets(nodes).values()
        if not tables_of(recipe, target)
    ]


def _unknown(path: KeyPath, what: str, name: str | None, known: Collection[str]) -> Iterator[Problem]:
    if name is not None and name not in known:
        yield Problem(path, f"no {what} is named {name}; {closest(name, known)}")


def _dangling_names(recipe: Recipe) -> Iterator[Problem]:
    rules = STANDARD_RULES | recipe.rules
    for name, element in recipe.elements.items():
        for index, attached in enumerate(element.rules):
            yield from _unknown(("elements", name, "rules", index), "rule", attached, rules)
        yield from _unknown(("elements", name, "list"), "list", element.allowed, recipe.lists)
        for target in element.bindings:
            yield from _unknown(("elements", name, "bindings", target), "target", target, recipe.targets)
    for name, rule in recipe.rules.items():
        yield from _unknown(("rules", name, "list"), "list", rule.allowed, recipe.lists)
    for name, source in recipe.sources.items():
        path = ("sources", name, "connectorType")
        yield from _unknown(path, "connector type", source.connector_type, recipe.connector_types)
        for index, wanted in enumerate(source.extraction.elements if source.extraction else ()):
            place = ("sources", name, "extraction", "elements", index)
            yield from _unknown(place, "element", wanted, recipe.elements)
    for name, policy in recipe.policies.items():
        yield from _unknown(("policies", name, "source"), "source", policy.source, recipe.sources)
        if policy.tables:
            yield Problem(("policies", name, "tables"), "a recipe's policy governs its own data; remove this")
    for name in recipe.kinds.keys() & installed_kinds():
        yield Problem(("kinds", name), "the library has a kind of this name; choose another")


def _mappings(recipe: Recipe) -> Iterator[Problem]:
    for source, mappings in recipe.mappings.items():
        yield from _unknown(("mappings", source), "source", source, recipe.sources)
        feeders: dict[str, str] = {}
        for column, mapping in mappings.items():
            path = ("mappings", source, column)
            yield from _unknown(path, "element", mapping.element, recipe.elements)
            if (other := feeders.setdefault(mapping.element, column)) != column:
                yield Problem(path, f"{other!r} feeds {mapping.element} already; map only one of the two")


def _nodes(recipe: Recipe) -> Iterator[Problem]:
    library = node_library(recipe)
    outputs = {name: first_kind(source).input for name, source in recipe.sources.items()}
    outputs |= {
        name: library[node.kind].output for name, node in recipe.nodes.items() if node.kind in library
    }
    usable, linkable = (
        [name for name in library if name != SOURCE_KIND.name],
        [*recipe.sources, *recipe.nodes],
    )
    for name, node in recipe.nodes.items():
        path = ("nodes", name)
        if name in recipe.sources:
            yield Problem(path, "a source has this name, and is a node itself; choose another")
        if node.kind not in usable:
            yield from _unknown((*path, "kind"), "kind of node", node.kind, usable)
            continue
        kind = library[node.kind]
        yield from _params(recipe, name, kind)
        for index, start in enumerate(node.inputs):
            link = (*path, "inputs", index)
            yield from _unknown(link, "source or node", start, linkable)
            if start in node.inputs[:index]:
                yield Problem(link, f"{start} is linked twice; remove one")
            elif start in outputs and (given := outputs[start]) != kind.input:
                advice = _LINK_ADVICE.get(given, "link another node")
                yield Problem(link, f"{start} gives {given}, but {node.kind} takes {kind.input}; {advice}")
    try:
        TopologicalSorter({name: node.inputs for name, node in recipe.nodes.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        yield Problem(("nodes", cycle[0]), f"the links form a cycle, {' -> '.join(cycle)}; remove one")
    savers: dict[str, str] = {}
    for name, target in saved_targets(recipe.nodes).items():
        if (other := savers.setdefault(target, name)) != name:
            yield Problem(
                ("nodes", name), f"{other} saves to {target} already; link both inputs to that node"
            )


def _params(recipe: Recipe, name: str, kind: NodeKind) -> Iterator[Problem]:
    path = ("nodes", name, "params")
    try:
        params = kind.params.model_validate(recipe.nodes[name].params)
    except ValidationError as error:
        yield from problems_of(error, kind.params, path)
        return
    if isinstance(params, EnrichmentParams):
        for key, lookup in params.lookups.items():
            yield from _unknown((*path, "lookups", key, "source"), "source", lookup.source, recipe.sources)
    if isinstance(params, SaveParams):
        yield from _unknown((*path, "target"), "target", params.target, recipe.targets)
        if (target := recipe.targets.get(params.target)) and target.type != kind.output:
            message = f"{params.target} is a {target.type} target; use {SAVE_KINDS[target.type]}"
            yield Problem(("nodes", name, "kind"), message)


def _bindings(recipe: Recipe) -> Iterator[Problem]:
    saved = set(saved_targets(graph_of(recipe)).values())
    writers: dict[tuple[str, ...], str] = {}
    for name, target in recipe.targets.items():
        bound = [key for key, element in recipe.elements.items() if name in element.bindings]
        fields: dict[tuple[str, str], str] = {}
        for landing in landings(recipe, name, bound):
            path = ("elements", landing.field, "bindings", name)
            if landing.table is None:
                yield Problem(path, f"neither the binding nor {name} names a `table`; give one")
            elif (
                other := fields.setdefault((landing.table, landing.column), landing.field)
            ) != landing.field:
                yield Problem(path, f"{other} lands in {landing.table}.{landing.column} too; move one")
        to = target.to
        for table in tables_of(recipe, name) if name in saved else ():
            place = (to.connection or "", to.catalog, to.schema_name, table)
            if (other := writers.setdefault(place, name)) != name:
                yield Problem(("targets", name), f"{other} writes the table {table} too; rename one")
