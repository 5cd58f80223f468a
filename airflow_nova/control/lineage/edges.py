"""Keeps the graph true to what the tables hold now."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import product

from sqlalchemy import ColumnElement, and_, delete, or_, select
from sqlalchemy.orm import Session

from airflow_nova.control.store.tables.lineage import EdgeRow, LineageRunRow
from airflow_nova.resources.lineage import ColumnMove, Dataset, Input, Move, Step, Write

_STALE_AFTER = timedelta(days=90)


@dataclass(frozen=True)
class Edge:
    input: Dataset
    output: Dataset
    job: str
    owner_group: str | None
    run_id: str
    event_time: datetime
    whole: bool
    columns: frozenset[tuple[str, str]]
    complete: bool

    def joined(self, other: Edge) -> Edge:
        """Two edges between the same tables as one, under the later run."""
        return replace(
            max(self, other, key=lambda edge: edge.event_time),
            whole=self.whole or other.whole,
            columns=self.columns | other.columns,
            complete=self.complete and other.complete,
        )


def into(dataset: Dataset) -> ColumnElement[bool]:
    in_schema = EdgeRow.output_namespace == dataset.namespace
    return and_(in_schema, EdgeRow.output_name == dataset.name) if dataset.name else in_schema


def out_of(dataset: Dataset) -> ColumnElement[bool]:
    in_schema = EdgeRow.input_namespace == dataset.namespace
    return and_(in_schema, EdgeRow.input_name == dataset.name) if dataset.name else in_schema


def find(session: Session, where: ColumnElement[bool]) -> list[Edge]:
    return [
        Edge(
            Dataset(row.input_namespace, row.input_name),
            Dataset(row.output_namespace, row.output_name),
            row.job,
            row.owner_group,
            row.run_id,
            row.event_time,
            row.whole,
            frozenset((origin, column) for origin, column in row.columns),
            row.complete,
        )
        for row in session.scalars(select(EdgeRow).where(where).order_by(EdgeRow.id))
    ]


def apply(session: Session, run: LineageRunRow, step: Step) -> None:
    match step:
        case Write():
            _write(session, run, step)
        case Move(dataset=dataset, to=None):
            ends = {end for edge in find(session, _touching(dataset)) for end in (edge.input, edge.output)}
            for table in sorted(end for end in ends if _is_within(end, dataset)):
                _drop(session, table)
        case Move(dataset=dataset, to=Dataset() as to):
            _rename(session, dataset, to)
        case ColumnMove():
            _move_column(session, step)


def _write(session: Session, run: LineageRunRow, write: Write) -> None:
    others = [each for each in write.inputs if each.dataset != write.dataset]
    itself = next((each for each in write.inputs if each.dataset == write.dataset), None)
    whole = write.whole and itself is None

    def is_superseded(edge: Edge) -> bool:
        is_redefined = run.owner_group is not None and edge.job == run.job and edge.run_id != run.id
        is_stale = bool(others) and not edge.whole and edge.event_time < run.event_time - _STALE_AFTER
        return whole or is_redefined or is_stale

    kept = [edge for edge in _take(session, into(write.dataset)) if not is_superseded(edge)]
    if write.whole and itself:
        # A table rebuilt from itself still holds what its earlier inputs gave it, perhaps in other columns.
        kept = [
            replace(edge, columns=_chained(edge, itself), complete=edge.complete and itself.complete)
            for edge in kept
        ]
    about = (run.job, run.owner_group, run.id, run.event_time, whole)
    new = [
        Edge(each.dataset, write.dataset, *about, frozenset(each.columns), each.complete) for each in others
    ]
    _put(session, kept + new)


def _drop(session: Session, table: Dataset) -> None:
    """What was made from the table still came from its inputs, so those are linked past it."""
    bridges = [
        replace(
            after,
            input=before.input,
            columns=_chained(before, after),
            complete=before.complete and after.complete,
        )
        for before, after in product(_take(session, into(table)), _take(session, out_of(table)))
        # Otherwise a link would tell who sees both its ends what went on in a third catalog.
        if table.catalog in (before.input.catalog, after.output.catalog)
    ]
    _add(session, bridges)


def _chained(before: Edge, after: Edge | Input) -> frozenset[tuple[str, str]]:
    origins = defaultdict(list)
    for origin, between in before.columns:
        origins[between].append(origin)
    return frozenset((origin, column) for between, column in after.columns for origin in origins[between])


def _rename(session: Session, old: Dataset, new: Dataset) -> None:
    def moved(end: Dataset) -> Dataset:
        return Dataset(new.namespace, new.name or end.name) if _is_within(end, old) else end

    edges = _take(session, _touching(old))
    _add(session, [replace(edge, input=moved(edge.input), output=moved(edge.output)) for edge in edges])


def _move_column(session: Session, move: ColumnMove) -> None:
    def moved(table: Dataset, column: str) -> str | None:
        return move.to if (table, column) == (move.dataset, move.column) else column

    def changed(edge: Edge) -> Edge:
        pairs = ((moved(edge.input, origin), moved(edge.output, column)) for origin, column in edge.columns)
        return replace(
            edge, columns=frozenset((origin, column) for origin, column in pairs if origin and column)
        )

    _put(session, [changed(edge) for edge in _take(session, _touching(move.dataset))])


def _touching(dataset: Dataset) -> ColumnElement[bool]:
    return or_(into(dataset), out_of(dataset))


def _is_within(table: Dataset, place: Dataset) -> bool:
    return table.namespace == place.namespace and place.name in ("", table.name)


def _take(session: Session, where: ColumnElement[bool]) -> list[Edge]:
    edges = find(session, where)
    session.execute(delete(EdgeRow).where(where))
    return edges


def _add(session: Session, edges: list[Edge]) -> None:
    """Like `_put`, for edges that may have a twin in the store."""
    outputs = {edge.output for edge in edges}
    _put(session, [*(twin for output in outputs for twin in _take(session, into(output))), *edges])


def _put(session: Session, edges: Iterable[Edge]) -> None:
    distinct: dict[tuple[Dataset, Dataset, str], Edge] = {}
    for edge in edges:
        if edge.input != edge.output:
            key = (edge.input, edge.output, edge.job)
            distinct[key] = edge.joined(distinct.get(key, edge))
    session.add_all(
        EdgeRow(
            input_namespace=edge.input.namespace,
            input_name=edge.input.name,
            output_namespace=edge.output.namespace,
            output_name=edge.output.name,
            job=edge.job,
            owner_group=edge.owner_group,
            run_id=edge.run_id,
            event_time=edge.event_time,
            whole=edge.whole,
            columns=sorted(edge.columns),
            complete=edge.complete,
        )
        for edge in distinct.values()
    )
    session.flush()
