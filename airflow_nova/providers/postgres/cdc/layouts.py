"""Types a table's columns as the log describes them, which may be as they were before an `ALTER TABLE`."""

from __future__ import annotations

from collections.abc import Sequence

from airflow_nova.errors import ConfigError
from airflow_nova.providers.column_options import spelt_as
from airflow_nova.providers.postgres import catalog
from airflow_nova.providers.postgres.cdc.messages import LoggedColumn
from airflow_nova.providers.postgres.cdc.rows import Layout
from airflow_nova.providers.postgres.cdc.tables import FollowedTable
from airflow_nova.providers.postgres.columns import plan_columns


def plan_layout(followed: FollowedTable, logged: Sequence[LoggedColumn]) -> Layout:
    table, options = followed.table, followed.options
    places = {column.name: place for place, column in enumerate(logged)}
    names, current = list(places), {attribute.name: attribute for attribute in followed.attributes}

    def refusal(problem: str) -> ConfigError:
        return ConfigError(f"{table.label}: {problem}; load the table again with `--reload`")

    if not all(name in places and logged[places[name]].is_identity for name in followed.key):
        raise refusal("some changes in the log were made under another key or replica identity")
    excluded = [name for name in options.exclude or () if spelt_as(name, names)]
    if len(excluded) < len(options.exclude or ()) and places.keys() - current.keys():
        raise refusal("the log has a column that may be an excluded one under another name")
    types = {name: kind for name, kind in options.types.items() if spelt_as(name, names)}

    attributes = [_attribute(followed, column, current.get(column.name)) for column in logged]
    applicable = options.model_copy(update={"exclude": excluded, "types": types})
    columns = plan_columns(table.label, attributes, applicable, table.money_scale)
    return Layout(
        table.label,
        len(logged),
        {places[column.name]: column for column in columns},
        {places[name]: name for name in followed.key},
        table.money_scale,
    )


def _attribute(
    followed: FollowedTable, logged: LoggedColumn, current: catalog.Attribute | None
) -> catalog.Attribute:
    if current and (current.declared_oid, current.declared_modifier) == (logged.type_oid, logged.modifier):
        return current
    with followed.table.sessions.transaction("READ COMMITTED", followed.table.label) as cursor:
        depth = current.depth if current else 0
        return catalog.attribute_of_type(cursor, logged.name, logged.type_oid, logged.modifier, depth)
