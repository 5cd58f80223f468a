"""The graph that a recipe runs, and where its columns land."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from airflow_nova.errors import NotFoundError
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe.elements import Binding
from airflow_nova.resources.recipe.library import EXTRACTED_KIND, RULES_KIND, SAVE_KINDS, first_kind
from airflow_nova.resources.recipe.model import Node, Recipe

_FIRST_NODES = {RULES_KIND: "processed", EXTRACTED_KIND: "extracted"}


def graph_of(recipe: Recipe) -> dict[str, Node]:
    """The recipe's nodes or, if it has none, the chain from each mapped source to each target."""
    if recipe.nodes:
        return recipe.nodes
    mapped = sorted(source for source in recipe.sources if recipe.mappings_of(source))
    nodes = {}
    for kind, name in _FIRST_NODES.items():
        if inputs := [source for source in mapped if first_kind(recipe.sources[source]).name == kind]:
            nodes[_free_name(name, recipe.sources)] = Node(kind=kind, inputs=inputs)
    firsts = list(nodes)
    for target in sorted(recipe.targets) if firsts else ():
        nodes[_free_name(f"save_{target}", [*recipe.sources, *nodes])] = _save_node(recipe, target, *firsts)
    return nodes


def assemble_chain(recipe: Recipe, source: str, target: str) -> Recipe:
    """Links the source to the target through processing rules, reusing the nodes that lead to the target."""
    for what, name, known in (("source", source, recipe.sources), ("target", target, recipe.targets)):
        if name not in known:
            raise NotFoundError(f"the recipe has no {what} {name}; {closest(name, known)}")
    nodes = dict(recipe.nodes)

    def link(start: str, end: str) -> None:
        if start not in nodes[end].inputs:
            nodes[end] = nodes[end].model_copy(update={"inputs": [*nodes[end].inputs, start]})

    save = next((name for name, saved in saved_targets(nodes).items() if saved == target), None)
    before = upstream(nodes, [save]) if save else set()
    if source in before:
        return recipe
    kind = first_kind(recipe.sources[source]).name
    rules_nodes = sorted(name for name, node in nodes.items() if node.kind == kind)
    if leading := [name for name in rules_nodes if name in before]:
        link(source, leading[0])
    else:
        own = (name for name in rules_nodes if nodes[name].inputs == [source])
        rules = next(own, None) or _free_name(_FIRST_NODES[kind], [*recipe.sources, *nodes])
        nodes[rules] = Node(kind=kind, inputs=[source])
        save = save or _free_name(f"save_{target}", [*recipe.sources, *nodes])
        nodes.setdefault(save, _save_node(recipe, target, rules))
        link(rules, save)
    return recipe.model_copy(update={"nodes": nodes})


def saved_targets(nodes: dict[str, Node]) -> dict[str, str]:
    """The target of each save node."""
    saves = {name: node for name, node in sorted(nodes.items()) if node.kind in SAVE_KINDS.values()}
    return {name: str(node.params.get("target")) for name, node in saves.items()}


def upstream(nodes: dict[str, Node], ends: Collection[str]) -> set[str]:
    """These nodes, and the nodes and sources that lead to them."""
    found, waiting = set(ends), list(ends)
    while waiting:
        if node := nodes.get(waiting.pop()):
            waiting += set(node.inputs) - found
            found.update(node.inputs)
    return found


def running_nodes(recipe: Recipe) -> dict[str, Node]:
    """Those that lead to a target."""
    nodes = graph_of(recipe)
    needed = upstream(nodes, saved_targets(nodes))
    return {name: node for name, node in sorted(nodes.items()) if name in needed}


class Landing(NamedTuple):
    field: str
    """The column of the records."""
    table: str | None
    """None if neither the binding nor the target names one."""
    column: str
    by: str | None = None
    cases: tuple[str, ...] = ()
    is_otherwise: bool = False
    """With `by`: the rows where that field has none of the `cases`, instead of one of them."""


def landings(recipe: Recipe, target: str, fields: Collection[str]) -> Iterator[Landing]:
    default_table = recipe.targets[target].table
    for field in fields:
        element = recipe.elements.get(field)
        binding = element.bindings.get(target) if element else None
        if binding is None and default_table is None:
            continue
        binding = binding or Binding()
        own = Landing(field, binding.table or default_table, binding.column or field)
        if (fan_out := binding.fan_out) is None:
            yield own
            continue
        yield own._replace(by=fan_out.by, cases=tuple(fan_out.cases), is_otherwise=True)
        for value, place in sorted(fan_out.cases.items()):
            yield Landing(field, place.table or own.table, place.column or own.column, fan_out.by, (value,))


def tables_of(recipe: Recipe, target: str) -> list[str]:
    """Every table that the target may write."""
    bound = (landing.table for landing in landings(recipe, target, recipe.elements))
    return sorted(set(filter(None, (*bound, recipe.targets[target].table))))


def _save_node(recipe: Recipe, target: str, *after: str) -> Node:
    return Node(kind=SAVE_KINDS[recipe.targets[target].type], inputs=[*after], params={"target": target})


def _free_name(wanted: str, taken: Collection[str]) -> str:
    names = (wanted[:58] + (f"_{n}" if n > 1 else "") for n in count(1))
    return next(name for name in names if name not in taken)
