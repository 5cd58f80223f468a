"""Looks at a recipe's sources and targets without running it. The server calls these in its workers.

Only a source in the lake is read under policies. Who may look at any other is for the caller to decide.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import Access
from airflow_nova.providers.connectors import open_sink
from airflow_nova.providers.engine import Column, Engine
from airflow_nova.providers.resumable import Peekable, glance
from airflow_nova.providers.source import Database
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.resources.placeholders import fill_sql
from airflow_nova.resources.recipe import Analysis, Mapping, Recipe
from airflow_nova.resources.recipe.graph import tables_of
from airflow_nova.resources.run import Run
from airflow_nova.runtime.recipe.compiling import compile_problems
from airflow_nova.runtime.recipe.connector_types import archetypes
from airflow_nova.runtime.recipe.data_points import DataPoint, data_points
from airflow_nova.runtime.recipe.reach import Reach

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.runtime.recipe.sources import SourceRows, Sources

__all__ = [
    "DataPoint",
    "Reach",
    "Sample",
    "analyse_source",
    "archetypes",
    "check_source",
    "check_target",
    "compile_problems",
    "data_points",
    "discover_source",
    "list_documents",
    "preview_enrichment",
    "preview_knowledge",
    "propose_mappings",
    "sample_source",
]
_ROWS_FOR_PROPOSALS = 500


class Sample(NamedTuple):
    columns: dict[str, str]
    rows: list[list[Any]]


def check_source(recipe: Recipe, name: str, reach: Reach) -> None:
    """Raises unless the source answers. It need not have chosen its table yet."""
    source = recipe.sources[name]
    if source.lake or source.table or source.file_pattern or source.knowledge:
        with _opened(recipe, name, reach, 1):
            return
    with _sources(recipe, reach).provider(name) as provider:
        tables = provider.discover()
        if isinstance(provider, Peekable):
            for table in tables:
                provider.check(table)


def discover_source(recipe: Recipe, name: str, reach: Reach) -> dict[str, dict[str, str]]:
    """Every table that the source could choose, with the type of each column."""
    if (source := recipe.sources[name]).lake or source.knowledge:
        with _opened(recipe, name, reach, 1) as rows:
            return {source.lake or "documents": _types(rows.schema)}
    with _sources(recipe, reach).provider(name) as provider:
        if isinstance(provider, Database):
            described = provider.describe(provider.nameable())
            return {table: {c.name: c.native_type for c in columns} for table, columns in described.items()}
        found = {}
        for table in provider.discover():
            with glance(provider, table, TableOptions(), _ROWS_FOR_PROPOSALS) as read:
                found[table] = _types(read.schema)
        return found


def sample_source(recipe: Recipe, name: str, reach: Reach, rows: int = 20) -> Sample:
    from airflow_nova.runtime.recipe.analysis import first_rows

    with _opened(recipe, name, reach, rows) as source:
        return as_sample(first_rows(source, rows)[0])


def preview_enrichment(recipe: Recipe, name: str, reach: Reach, rows: int = 3) -> Sample:
    """The first rows, with facts that the model derives now and that are not kept."""
    from airflow_nova.runtime.enrichment.facts import first_facts

    config = recipe.sources[name].enrichment
    assert config
    with ExitStack() as cleanup:
        source = _sources(recipe, reach).open(name, cleanup, first=rows)
        return as_sample(first_facts(source, config, reach.settings, rows))


def list_documents(recipe: Recipe, name: str, reach: Reach) -> list[str]:
    with _sources(recipe, reach).documents(name) as documents:
        return documents.paths


def preview_knowledge(recipe: Recipe, name: str, reach: Reach, rows: int = 5) -> Sample:
    """The first passages. Nothing is embedded."""
    from airflow_nova.runtime.knowledge.indexing import first_passages

    config = recipe.sources[name].knowledge
    assert config
    with _sources(recipe, reach).documents(name) as documents:
        return as_sample(first_passages(documents, config, reach.settings, rows))


def analyse_source(recipe: Recipe, name: str, reach: Reach, rows: int = 100_000) -> Analysis:
    from airflow_nova.runtime.recipe.analysis import analyse, first_rows

    with _opened(recipe, name, reach, rows) as source:
        return analyse(*first_rows(source, rows))


def propose_mappings(recipe: Recipe, name: str, reach: Reach) -> dict[str, Mapping]:
    """By column, for those that fit an element. No two feed the same one."""
    analysis = recipe.sources[name].analysis
    elements = {key: element for key, element in recipe.elements.items() if element.status != "deprecated"}
    if analysis is None:
        raise ConfigError(f"the source {name} has no analysis; analyse it first")
    if not elements:
        raise ConfigError("there is no element to map to; create the elements first")
    if reach.settings.model_url:
        from airflow_nova.runtime.recipe.model_proposals import proposed_by_model

        return proposed_by_model(analysis, elements, reach.settings)

    from airflow_nova.runtime.recipe.analysis import first_rows
    from airflow_nova.runtime.recipe.likeness import proposed_by_likeness

    with _opened(recipe, name, reach, _ROWS_FOR_PROPOSALS) as source:
        sample, _ = first_rows(source, _ROWS_FOR_PROPOSALS)
    return proposed_by_likeness(recipe, analysis, elements, sample, source.notations)


def check_target(recipe: Recipe, name: str, reach: Reach) -> None:
    """Raises unless the target answers, and its tables can be opened. Writes nothing."""
    to = recipe.targets[name].to
    if to.connection is None:
        Access.current(reach.settings, reach.identity).require("create", to.catalog)
        return
    with open_sink(reach.connections[to.connection], to, reach.settings) as sink:
        for table in tables_of(recipe, name) or [name]:
            sink.open(table)


def _sources(recipe: Recipe, reach: Reach) -> Sources:
    from airflow_nova.runtime.lakehouse import open_engine
    from airflow_nova.runtime.recipe.sources import Sources

    @cache
    def engine() -> Engine:
        opened = open_engine(reach.settings, reach.identity, source="nova-governance")
        return opened.granted(reach.grant) if reach.grant else opened

    today = Run("inspection", datetime.now(UTC)).placeholders()
    return Sources(recipe, reach, engine, lambda sql: fill_sql(sql, today))


@contextmanager
def _opened(recipe: Recipe, name: str, reach: Reach, first: int) -> Iterator[SourceRows]:
    from airflow_nova.runtime.enrichment.facts import with_empty_facts

    with ExitStack() as cleanup:
        rows, enrichment = (
            _sources(recipe, reach).open(name, cleanup, first=first),
            recipe.sources[name].enrichment,
        )
        yield with_empty_facts(rows, enrichment) if enrichment else rows


def as_sample(batch: pa.RecordBatch) -> Sample:
    from airflow_nova.runtime.rows import json_rows

    types = _types(batch.schema)
    return Sample(types, json_rows(batch, [Column(*pair) for pair in types.items()]))


def _types(schema: pa.Schema) -> dict[str, str]:
    from airflow_nova.runtime.recipe.sql_types import sql_type

    return {field.name: sql_type(field.type) for field in schema}
