"""How origins add up: along a chain of tables, and across the writes of one."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from airflow_nova.providers.objects.origins import ColumnMap, Origin, Records
from airflow_nova.resources.names import TableName, snake_case

_NONE: frozenset[str] = frozenset()


def source_dataset(project: str, source: str | None) -> str:
    """With no `source`, all of the project's."""
    return f"project:{project}/{source or '*'}"


def names_of(column: str, element: str | None) -> set[str]:
    """A policy may name a source's column as the source does, in snake case, or by its element."""
    return {column.lower(), snake_case(column), (element or column).lower()}


def patterns_of(dataset: str) -> tuple[str, str]:
    """The two ways in which a rule may name it."""
    if dataset.startswith("project:"):
        return dataset, dataset.partition("/")[0] + "/*"
    return dataset, ".".join([*dataset.split(".")[:2], "*"])


def itself(name: TableName, columns: Iterable[str]) -> Origin:
    same = {column: frozenset([column]) for column in columns}
    return Origin(str(name), feeds=same, copies=same)


def origins_of(
    records: Records, name: TableName, columns: Iterable[str], with_earlier: bool = False
) -> tuple[Origin, ...]:
    """The table itself is among them."""
    record, own = records.find(name), itself(name, columns)
    found = [own]
    for origin in record.current + record.earlier * with_earlier:
        # What a table takes from itself can move a value to another column. Its rows stay its own.
        is_own = origin.dataset == own.dataset
        found.append(replace(origin, copies=own.copies, steers=_NONE) if is_own else origin)
    if record.mirrors:
        found += origins_of(records, TableName(*record.mirrors), own.feeds, with_earlier)
    return merged(found)


def merged(origins: Iterable[Origin]) -> tuple[Origin, ...]:
    """One for each dataset, true of all the rows that the given ones describe."""
    found: dict[str, Origin] = {}
    for origin in origins:
        found[origin.dataset] = _both(found[origin.dataset], origin) if origin.dataset in found else origin
    return tuple(found[dataset] for dataset in sorted(found))


def through(origin: Origin, step: Origin) -> Origin:
    """`origin` is of the table that `step` reads."""
    steers = {column for column, fed in origin.feeds.items() if fed & step.steers}
    return replace(
        origin,
        feeds=_chained(origin.feeds, step.feeds),
        copies={column: each for column, each in _chained(origin.copies, step.copies).items() if each},
        steers=origin.steers | steers,
        is_untraced=origin.is_untraced or step.is_untraced,
    )


def with_column_moved(origin: Origin, column: str, to: str | None) -> Origin:
    """The old name stays among what is fed, as earlier snapshots have it."""
    new = frozenset([to] if to else [])
    return replace(
        origin,
        feeds={key: fed | new if column in fed else fed for key, fed in origin.feeds.items()},
        copies={
            key: each - {column} | new if column in each else each for key, each in origin.copies.items()
        },
    )


def _both(first: Origin, second: Origin) -> Origin:
    feeds = {
        key: first.feeds.get(key, _NONE) | second.feeds.get(key, _NONE) for key in first.feeds | second.feeds
    }
    copies = {key: each & second.copies.get(key, _NONE) for key, each in first.copies.items()}
    return Origin(
        first.dataset,
        feeds,
        {key: each for key, each in copies.items() if each},
        first.steers | second.steers,
        first.is_untraced or second.is_untraced,
        first.rules | second.rules,
    )


def _chained(first: ColumnMap, second: ColumnMap) -> ColumnMap:
    return {key: _NONE.union(*(second.get(each, _NONE) for each in middle)) for key, middle in first.items()}
