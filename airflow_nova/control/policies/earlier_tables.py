"""Gives origins to the tables that were derived before Nova recorded any, from their stored lineage."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace
from sqlalchemy import delete, select

from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.policies import EarlierEdgeRow
from airflow_nova.governance.origins import merged, through
from airflow_nova.providers.objects.origins import Origin, Record, Records
from airflow_nova.resources.lineage import Dataset
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings


def adopt_earlier_tables(settings: Settings, store: Store) -> None:
    """Lineage does not say which columns are copies, so a mask gives NULL and a row filter closes."""
    with store.write() as session:
        for table, origins in _origins(session.scalars(select(EarlierEdgeRow))).items():
            Records(settings).change(table, partial(_with_origins, origins))
        session.execute(delete(EarlierEdgeRow))


def _origins(edges: Iterable[EarlierEdgeRow]) -> dict[TableName, tuple[Origin, ...]]:
    readers: dict[TableName, list[tuple[TableName, Origin]]] = defaultdict(list)
    for edge in edges:
        read = _table(edge.input_namespace, edge.input_name)
        if read and (written := _table(edge.output_namespace, edge.output_name)):
            feeds: dict[str, frozenset[str]] = defaultdict(frozenset)
            for origin, column in edge.columns:
                feeds[origin] |= {column}
            readers[read].append((written, Origin(str(read), dict(feeds), is_untraced=not edge.complete)))
    found: dict[TableName, tuple[Origin, ...]] = {}
    # Lineage may have cycles. Origins only grow, so this ends.
    pending = deque(readers)
    while pending:
        read = pending.popleft()
        for written, step in readers.get(read, ()):
            before = found.get(written, ())
            found[written] = merged([*before, step, *(through(each, step) for each in found.get(read, ()))])
            if found[written] != before:
                pending.append(written)
    return found


def _table(namespace: str, name: str) -> TableName | None:
    """None outside the lake."""
    catalog = Dataset(namespace, name).catalog
    return TableName(catalog, namespace.partition(".")[2], name) if catalog else None


def _with_origins(origins: Iterable[Origin], record: Record) -> Record:
    return replace(record, current=merged([*record.current, *origins]))
