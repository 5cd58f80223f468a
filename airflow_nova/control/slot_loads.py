"""The loads that follow a Postgres log, in every version of every pipeline."""

from __future__ import annotations

from functools import cache

from sqlalchemy import Text, cast, select

from airflow_nova.control.connection_rows import usable_connection
from airflow_nova.control.connections import Connections
from airflow_nova.control.routes import loads_of
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.errors import NovaError
from airflow_nova.resources.connection import Connection
from airflow_nova.runtime.slots import Load

POSTGRES = "postgresql"
MAY_FOLLOW_A_LOG = cast(VersionRow.definition, Text).contains('"cdc"')


def loads_by_pipeline(store: Store, connections: Connections) -> dict[str, list[Load]]:
    """By the pipeline's id, deleted ones too."""
    query = select(PipelineRow, VersionRow).join(VersionRow).where(MAY_FOLLOW_A_LOG)
    with store.read() as session:
        versions = session.execute(query.order_by(VersionRow.number)).all()

    @cache
    def has_slots(group: str, name: str) -> bool:
        with store.read() as session:
            row = usable_connection(session, group, name)
        return row is None or row.type == POSTGRES

    @cache
    def resolve(group: str, name: str) -> Connection | None:
        try:
            return connections.resolve(group, name)
        except NovaError:
            return None

    found: dict[str, dict[str, Load]] = {}
    for row, version in versions:
        group, is_current = row.owner_group, row.deleted_at is None and version.number == row.version
        for spec in loads_of(version).values():
            if spec.is_cdc and has_slots(group, spec.source.connection):
                opened = {name: each for name in spec.connections if (each := resolve(group, name))}
                load = Load(row.display_name, group, is_current, spec, opened)
                found.setdefault(row.id, {})[spec.model_dump_json()] = load
    return {pipeline: list(loads.values()) for pipeline, loads in found.items()}


def every_load(by_pipeline: dict[str, list[Load]]) -> list[Load]:
    return [load for loads in by_pipeline.values() for load in loads]
