"""Infers what waits for what, from the tables that each step reads and writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from airflow_nova.errors import ConfigError
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.resources.names import TableName

Upstream = dict[str, list[str]]


@dataclass
class TableUse:
    """The table `*` stands for tables of its schema that are known only when the step runs."""

    reads: set[TableName] = field(default_factory=set)
    writes: set[TableName] = field(default_factory=set)
    changes: set[TableName] = field(default_factory=set)
    """Those of `writes` that must be there already."""


def may_be_same_table(one: TableName, other: TableName) -> bool:
    return one[:2] == other[:2] and (one.table == other.table or EVERY_TABLE in (one.table, other.table))


class OrderError(ConfigError):
    def __init__(self, cycle: Sequence[str], advice: str) -> None:
        super().__init__(f"these wait for each other: {' -> '.join(cycle)}; {advice}")
        self.step = cycle[0]


def infer_upstream(
    uses: Mapping[str, TableUse], declared: Mapping[str, Sequence[str]], listed_order: bool = True
) -> Upstream:
    """What is declared wins over what is inferred.

    With `listed_order`, a reader between two writers of a table sees what the first one wrote.
    """
    graph = _Graph(uses)
    for step, waits_for in declared.items():
        graph.upstream[step].update(waits_for)
    graph.refuse_cycles("remove one of them from dependsOn")
    position = {step: index for index, step in enumerate(uses)}
    writers = _writers(uses)

    needed, preferred = [], []
    for reader, table in _reads(uses):
        if table.table == EVERY_TABLE:
            needed += [
                (w, reader) for other, steps in writers.items() if other[:2] == table[:2] for w in steps
            ]
        elif table not in writers:
            # The table "" is the schema itself, which a load creates if it must.
            loads = writers.get(table._replace(table=EVERY_TABLE), []) if table.table else []
            needed += [(load, reader) for load in loads]
        elif listed_order and (earlier := [w for w in writers[table] if position[w] < position[reader]]):
            needed.append((earlier[-1], reader))
            preferred += [(reader, w) for w in writers[table] if position[w] > position[reader]][:1]
        elif reader not in writers[table]:
            needed += [(writer, reader) for writer in writers[table]]
    # Decided before any is added, so that only the declared order can overrule one.
    for first, then in [edge for edge in needed if not graph.waits_for(*edge)]:
        graph.upstream[then].add(first)
    graph.refuse_cycles(
        "each reads a table that the one before it writes; say with dependsOn which runs later"
    )

    in_turn = [
        pair for table, steps in writers.items() if table.table != EVERY_TABLE for pair in pairwise(steps)
    ]
    for first, then in in_turn + preferred:
        if not graph.waits_for(first, then):
            graph.upstream[then].add(first)
    return {step: sorted(graph.upstream[step], key=position.__getitem__) for step in uses}


def in_order(upstream: Upstream) -> list[str]:
    return list(TopologicalSorter(upstream).static_order())


def _writers(uses: Mapping[str, TableUse]) -> dict[TableName, list[str]]:
    """As listed. If a table's first writer needs it, then an earlier load of `*` brings it."""
    writers: dict[TableName, list[str]] = {}
    for step, use in uses.items():
        for table in sorted(use.writes):
            is_needed = table.table and (table in use.reads or table in use.changes)
            loads = writers.get(table._replace(table=EVERY_TABLE), []) if is_needed else []
            writers.setdefault(table, [load for load in loads if load != step]).append(step)
    return writers


def _reads(uses: Mapping[str, TableUse]) -> Iterator[tuple[str, TableName]]:
    return ((step, table) for step, use in uses.items() for table in sorted(use.reads))


class _Graph:
    def __init__(self, steps: Mapping[str, object]) -> None:
        self.upstream: dict[str, set[str]] = {step: set() for step in steps}

    def waits_for(self, step: str, other: str) -> bool:
        """Directly or not. A step counts as waiting for itself."""
        seen, frontier = {step}, [step]
        while frontier and other not in seen:
            found = self.upstream[frontier.pop()] - seen
            seen |= found
            frontier += found
        return other in seen

    def refuse_cycles(self, advice: str) -> None:
        try:
            TopologicalSorter({step: sorted(before) for step, before in self.upstream.items()}).prepare()
        except CycleError as error:
            raise OrderError(error.args[1], advice) from None
