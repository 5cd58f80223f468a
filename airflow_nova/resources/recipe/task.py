"""The `recipe` task. It holds its recipe whole, so a run is pinned and needs no store."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Literal, TypeVar

from pydantic import Field

from airflow_nova.resources.base import Model, spelled
from airflow_nova.resources.names import TableName, snake_case
from airflow_nova.resources.problems import Problem
from airflow_nova.resources.recipe.checks import recipe_gaps, recipe_problems
from airflow_nova.resources.recipe.graph import running_nodes, saved_targets, tables_of
from airflow_nova.resources.recipe.library import EnrichmentParams, PredictionParams
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Source, Target, upload_path
from airflow_nova.settings import DEFAULT_CATALOG

INVALID_SCHEMA = "invalid"
Kept = Literal["items", "extractions", "facts", "passages"]
P = TypeVar("P", bound=Model)


class RecipeTask(Model):
    project: Annotated[
        str, spelled(r"[a-z][a-z0-9_-]{0,62}", "up to 63 lower-case letters, digits, dashes and underscores")
    ]
    branch: str = Field(default="main", max_length=200)
    commit: str | None = Field(default=None, max_length=64)
    """None for a recipe that comes straight from a bundle's file."""
    recipe: Recipe = Recipe()
    stored: bool = False
    """The recipe is not here: the server hands each run the task of the commit that it is pinned to."""
    sandbox: Annotated[str, spelled(r"[a-z0-9_]{1,40}", "lower-case letters, digits, underscores")] | None = (
        None
    )
    """Every table is written as NAME_sandbox_SANDBOX, so that a trial leaves the real ones alone."""

    def problems(self) -> list[Problem]:
        """Why it cannot run, under the recipe's own keys."""
        if self.stored:
            return []
        if problems := recipe_problems(self.recipe):
            return problems
        only_derives = self.derived_sources and not self.recipe.targets
        return ([] if only_derives else recipe_gaps(self.recipe)) or list(self._overwritten_tables())

    def written_name(self, table: str) -> str:
        return snake_case(f"{table}_sandbox_{self.sandbox}" if self.sandbox else table)

    @property
    def processed_sources(self) -> list[str]:
        """Those whose rows go through the rules."""
        linked = {name for node in running_nodes(self.recipe).values() for name in node.inputs}
        return sorted(linked & self.recipe.sources.keys())

    @property
    def derived_sources(self) -> list[str]:
        """Those that a model works on. Facts and passages are of use with no link to a target."""
        linked = self.processed_sources
        return [
            name
            for name, source in sorted(self.recipe.sources.items())
            if source.enrichment or source.knowledge or (source.extraction and name in linked)
        ]

    def kept_table(self, source: str, what: Kept) -> TableName:
        catalog, schema = self.recipe.sources[source].kept_in.split(".")
        return TableName(catalog, schema, self.written_name(f"{snake_case(self.project)}_{source}_{what}"))

    def origin_of(self, source: str) -> str:
        """Answers hold for one key, and for one lake table, as another's policies differ."""
        found = self.recipe.sources[source]
        asked = found.enrichment or found.extraction
        assert asked
        key = ", ".join(map(snake_case, asked.key))
        return f"{self.project}/{source} by {key}" + (f" in {found.lake}" if found.lake else "")

    @property
    def kept_tables(self) -> list[TableName]:
        tables = []
        for name in self.derived_sources:
            source = self.recipe.sources[name]
            last: Kept = "extractions" if source.extraction else "facts" if source.enrichment else "passages"
            tables += [self.kept_table(name, "items")] if source.extraction and source.origin else []
            tables.append(self.kept_table(name, last))
        return tables

    @property
    def sources(self) -> dict[str, Source]:
        """Those that a run reads, for lookups too."""
        lookups = [each for p in self._params("enrichment", EnrichmentParams) for each in p.lookups.values()]
        used = {*self.processed_sources, *self.derived_sources, *(lookup.source for lookup in lookups)}
        return {name: source for name, source in self.recipe.sources.items() if name in used}

    @property
    def targets(self) -> dict[str, Target]:
        """Those that a run writes."""
        saved = set(saved_targets(running_nodes(self.recipe)).values())
        return {name: target for name, target in sorted(self.recipe.targets.items()) if name in saved}

    @property
    def connections(self) -> list[str]:
        read = (source.origin.connection for source in self.sources.values() if source.origin)
        written = (target.to.connection for target in self.targets.values())
        return list(dict.fromkeys(filter(None, (*read, *written))))

    @property
    def runs_code(self) -> bool:
        attached = {name for element in self.recipe.elements.values() for name in element.rules}
        return any(rule.python for name, rule in self.recipe.rules.items() if name in attached)

    @property
    def reads(self) -> list[TableName]:
        return [TableName.parse(source.lake) for source in self.sources.values() if source.lake]

    @property
    def writes(self) -> list[TableName]:
        return [*self.final_tables, *self.invalid_tables.values(), *self.kept_tables]

    @property
    def final_tables(self) -> list[TableName]:
        """The targets' tables in the lake."""
        return [
            TableName(target.to.catalog, target.to.schema_name, self.written_name(table))
            for name, target in self.targets.items()
            if target.type == "lake"
            for table in tables_of(self.recipe, name)
        ]

    @property
    def invalid_tables(self) -> dict[str, TableName]:
        """By source."""
        beside = next(iter(self.final_tables), TableName(DEFAULT_CATALOG, INVALID_SCHEMA, ""))
        tables = {}
        for name in self.processed_sources:
            usual = beside._replace(table=f"{snake_case(self.project)}_{name}_invalid")
            table = TableName.parse(chosen) if (chosen := self.recipe.sources[name].invalid) else usual
            tables[name] = table._replace(table=self.written_name(table.table))
        return tables

    @property
    def uploads(self) -> dict[str, str]:
        """The digest of each uploaded file, by its path among the pipeline's files."""
        data = (digest for source in self.sources.values() for digest in source.uploads.values())
        digests = (*data, *(params.digest for params in self._models))
        return {upload_path(digest): digest for digest in digests if digest}

    @property
    def file_patterns(self) -> list[str]:
        """Of the bundle's files that it reads."""
        data = (source.file_pattern for source in self.sources.values() if not source.uploads)
        return [*filter(None, data), *(params.model for params in self._models if not params.digest)]

    @property
    def _models(self) -> list[PredictionParams]:
        return self._params("model_prediction", PredictionParams)

    def _params(self, kind: str, model: type[P]) -> list[P]:
        nodes = running_nodes(self.recipe).values()
        return [model.model_validate(node.params) for node in nodes if node.kind == kind]

    def _overwritten_tables(self) -> Iterator[Problem]:
        for table in sorted({*self.kept_tables} & {*self.reads, *self.final_tables}):
            yield Problem(("sources",), f"a source keeps what its model made in {table}; name another table")
        taken = {*self.reads, *self.final_tables, *self.kept_tables}
        for source, table in self.invalid_tables.items():
            if table in taken:
                yield Problem(
                    ("sources", source, "invalid"), f"the recipe uses {table} already; name another"
                )
            taken.add(table)
        for table in sorted({*self.reads} & {*self.final_tables}):
            yield Problem(
                ("targets",), f"{table} is a source too, and would lose its rejected rows; name another"
            )
