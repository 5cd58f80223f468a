"""What is wrong with endpoints and reports, found without reading any data."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from airflow_nova.control.reports.values import Given, read_value, read_values
from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.problems import KeyPath, Problem
from airflow_nova.resources.recipe import Endpoint, Report


def published_problems(
    endpoints: Mapping[str, Endpoint], reports: Mapping[str, Report], tables: Collection[TableName]
) -> list[Problem]:
    return [
        problem
        for section, entries in (("endpoints", endpoints), ("reports", reports))
        for name, entry in entries.items()
        for problem in _problems((section, name), entry, tables)
    ]


def prepared(
    endpoint: Endpoint, tables: Collection[TableName], given: Mapping[str, Given]
) -> tuple[str, dict[str, Any]]:
    """The statement of one call, and its parameters' values."""
    from airflow_nova.control.reports.statements import bound_sql

    values = read_values(endpoint.params, given)
    return bound_sql(endpoint, tables, values), values


def _problems(path: KeyPath, entry: Endpoint, tables: Collection[TableName]) -> Iterator[Problem]:
    from airflow_nova.control.reports.statements import checked_columns
    from airflow_nova.control.reports.templates import template_faults

    for name, param in entry.params.items():
        try:
            if param.default is not None:
                read_value(param.default, param.type)
        except ConfigError as error:
            yield Problem((*path, "params", name, "default"), str(error))
    columns = None
    try:
        columns = checked_columns(entry, tables)
    except ConfigError as error:
        yield Problem((*path, "sql"), str(error))
    if isinstance(entry, Report):
        yield from (Problem((*path, "template"), fault) for fault in template_faults(entry, columns))
