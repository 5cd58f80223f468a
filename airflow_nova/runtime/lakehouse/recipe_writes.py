"""Carries a recipe's policies, and those of its lake sources, to the tables that it writes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from airflow_nova.governance.origins import names_of, patterns_of, source_dataset
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject, project_rules
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.origins import Origin
from airflow_nova.resources.names import TableName
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.lakehouse.derivations import Derivations
from airflow_nova.runtime.lakehouse.screen import Screen, require_open
from airflow_nova.runtime.lakehouse.write_guard import refuse_thinned


class Feed(NamedTuple):
    """What one source gives to one table."""

    source: str
    lake_table: TableName | None
    columns: Sequence[tuple[str, str | None, str | None, bool]]
    """A column of the source, its element, a column written from it, and whether that holds its own value."""
    rewritten: Collection[str] = ()
    """The written columns that went through an element which `rewrites`."""


def rewrites(recipe: Recipe, element: str | None) -> bool:
    """Whether the recipe's author chooses what its values become. The standard rules only tidy them."""
    if element is None or (found := recipe.elements.get(element)) is None:
        return False
    rules = [recipe.rules[name] for name in found.rules if name in recipe.rules]
    lists = filter(None, [found.allowed, *(rule.allowed for rule in rules)])
    return any(rule.value or rule.python for rule in rules) or any(recipe.lists[n].aliases for n in lists)


@contextmanager
def governed_write(
    context: TaskContext,
    project: str,
    feeds: Mapping[TableName, Sequence[Feed]],
    replaced: Collection[TableName] = (),
    policies: Mapping[str, Policy] | None = None,
    lake_sources: Collection[TableName] = (),
) -> Iterator[None]:
    """`policies` are those of a recipe that the server does not keep. They stay with the tables."""
    lake = Lake(context.settings)
    screen = Screen(Sight.of(context.settings, Subject.of(context.identity)), lake)
    derivations = Derivations(lake, context.settings)
    read = {feed.lake_table for each in feeds.values() for feed in each if feed.lake_table}
    for name in {*read, *lake_sources}:
        if restriction := screen.restriction(name):
            require_open(name, restriction)
            refuse_thinned(context.identity, {name: restriction.policies})
    rules = project_rules(project, policies or {})
    with ExitStack() as writes:
        for name, given in feeds.items():
            origins = []
            for feed in given:
                origin = _origin(source_dataset(project, feed.source), feed)
                own = frozenset(rule for rule in rules if rule.datasets[0] in patterns_of(origin.dataset))
                origins.append(replace(origin, rules=own))
                if feed.lake_table:
                    # The lake table's policies may bind the recipe's author, whose rules must not undo them.
                    step = _origin(str(feed.lake_table), feed, feed.rewritten)
                    origins += derivations.inherited({feed.lake_table: step})
            writes.enter_context(derivations.writing(name, origins, name in replaced))
        yield


def _origin(dataset: str, feed: Feed, changed: Collection[str] = ()) -> Origin:
    feeds: dict[str, set[str]] = defaultdict(set)
    copies: dict[str, set[str]] = defaultdict(set)
    for column, element, written, is_copy in feed.columns:
        for key in names_of(column, element):
            feeds[key] |= {written.lower()} if written else set()
            copies[key] |= {written.lower()} if written and is_copy and written not in changed else set()
    return Origin(
        dataset,
        {key: frozenset(names) for key, names in feeds.items()},
        {key: frozenset(names) for key, names in copies.items() if names},
    )
