"""Every place in a recipe where data lives, with its columns, found without reading any data."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.resources.ingest import DECIMAL_TYPE
from airflow_nova.resources.recipe import Recipe
from airflow_nova.resources.recipe.graph import graph_of, saved_targets
from airflow_nova.resources.recipe.library import SOURCE_KIND, first_kind, node_library
from airflow_nova.runtime.recipe.reach import Reach

if TYPE_CHECKING:
    from airflow_nova.runtime.recipe.flow import Column
    from airflow_nova.runtime.recipe.sources import SourceRows
    from airflow_nova.runtime.recipe.wiring import Wiring


class DataPoint(NamedTuple):
    name: str
    """A source, a node, or a target's table as TARGET.TABLE."""
    role: str
    type: str
    inputs: list[str]
    columns: dict[str, str] | None
    problem: str | None = None
    """Why the columns are not known."""


def data_points(recipe: Recipe, reach: Reach) -> list[DataPoint]:
    """For a recipe without problems."""
    from airflow_nova.runtime.recipe.wiring import Wiring

    points = []
    for name, source in recipe.sources.items():
        columns = (
            {n: column.type for n, column in source.analysis.columns.items()} if source.analysis else None
        )
        problem = None if source.analysis else "it has no analysis; analyse it"
        points.append(
            DataPoint(
                name, SOURCE_KIND.role, first_kind(source).input or SOURCE_KIND.output, [], columns, problem
            )
        )
    nodes, library = graph_of(recipe), node_library(recipe)
    targets = saved_targets(nodes)
    with ExitStack() as cleanup:
        wiring = Wiring(recipe, nodes, reach, cleanup, partial(_as_analysed, recipe))
        for name, node in nodes.items():
            point = DataPoint(name, library[node.kind].role, library[node.kind].output, node.inputs, None)
            try:
                tables = _tables(recipe, wiring, name, targets.get(name))
            except NovaError as error:
                points.append(point._replace(problem=str(error)))
            else:
                points += [point._replace(name=key, columns=_types(each)) for key, each in tables.items()]
    return points


def _tables(recipe: Recipe, wiring: Wiring, node: str, target: str | None) -> dict[str, Mapping[str, Column]]:
    from airflow_nova.runtime.recipe.routing import Routing

    if target is None:
        return {node: wiring.flow(node).columns}
    routing = Routing(recipe, target, wiring.flow(node), wiring.scratch)
    return {f"{target}.{table}": columns for table, columns in routing.columns.items()}


def _types(columns: Mapping[str, Column]) -> dict[str, str]:
    from airflow_nova.runtime.recipe.sql_types import sql_type

    return {name: sql_type(column.type) for name, column in columns.items()}


def _as_analysed(recipe: Recipe, name: str) -> SourceRows:
    """No rows. With no analysis, the columns are those that are mapped."""
    import pyarrow as pa

    from airflow_nova.providers.column_options import ARROW_TYPES, arrow_type
    from airflow_nova.runtime.recipe.sources import SourceRows

    analysis = recipe.sources[name].analysis
    types = {column: found.type for column, found in analysis.columns.items()} if analysis else {}
    if not analysis or recipe.sources[name].extraction:
        types = dict.fromkeys(recipe.mappings_of(name), "varchar") | types
    if not types:
        raise ConfigError(f"the columns of {name} are not known; analyse it")
    known = {
        c: kind if kind in ARROW_TYPES or DECIMAL_TYPE.fullmatch(kind) else "varchar"
        for c, kind in types.items()
    }
    return SourceRows(
        pa.schema((column, arrow_type(kind)) for column, kind in known.items()), lambda: iter(())
    )
