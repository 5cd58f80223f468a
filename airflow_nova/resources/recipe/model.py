"""The recipe. Every collection is a map by name, so that two versions compare and merge key by key."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field, JsonValue

from airflow_nova.resources.base import Model
from airflow_nova.resources.policy import Policy, PolicyName
from airflow_nova.resources.recipe.derived import EXTRACTION_PROBLEM, extracted_column, fact_columns
from airflow_nova.resources.recipe.elements import Element, Mapping, SourceMappings
from airflow_nova.resources.recipe.places import Source, Target
from airflow_nova.resources.recipe.registered import ConnectorType, Endpoint, Report, SqlKind
from airflow_nova.resources.recipe.rules import STANDARD_RULES, ReferenceList, Rule
from airflow_nova.resources.recipe.words import Name, Prose, short_for


class Node(Model):
    kind: Name
    inputs: list[Name] = Field(default=[], max_length=100)
    """The sources and nodes that link to this one. It takes the rows of them all."""
    params: dict[str, JsonValue] = Field(default={})


class Recipe(Model):
    description: Prose = ""
    sources: dict[Name, Source] = Field(default={}, max_length=200)
    """Each is also the graph's load node of that name."""
    elements: dict[Name, Element] = Field(default={}, max_length=10_000)
    mappings: dict[Name, SourceMappings] = Field(default={})
    """By source, then by its column: the element that the column feeds."""
    rules: dict[Name, Rule] = Field(default={}, max_length=10_000)
    lists: dict[Name, Annotated[ReferenceList, short_for("values", list)]] = Field(default={})
    targets: dict[Name, Target] = Field(default={}, max_length=200)
    nodes: dict[Name, Node] = Field(default={}, max_length=200)
    """With none, every mapped source goes through the rules into every target."""
    policies: dict[PolicyName, Policy] = Field(default={})
    kinds: dict[Name, SqlKind] = Field(default={})
    connector_types: dict[Name, ConnectorType] = Field(default={})
    endpoints: dict[Name, Endpoint] = Field(default={})
    reports: dict[Name, Report] = Field(default={})

    def extracted(self, source: str) -> list[str]:
        """The elements that a model looks for in the source's items."""
        if (extraction := self.sources[source].extraction) is None:
            return []
        mapped = {mapping.element for mapping in self.mappings.get(source, {}).values()}
        in_use = (name for name, element in self.elements.items() if element.status != "deprecated")
        return sorted({*(extraction.elements or in_use)} - mapped)

    def derived_columns(self, source: str) -> list[str]:
        """Those that a model adds to the source's own."""
        if enrichment := self.sources[source].enrichment:
            return [column for fact in enrichment.facts for column in fact_columns(fact)]
        values = [*map(extracted_column, self.extracted(source))]
        return values and [*values, *(f"{value}_confidence" for value in values), EXTRACTION_PROBLEM]

    def mappings_of(self, source: str) -> dict[str, Mapping]:
        """With the columns of its extracted elements."""
        extracted = {extracted_column(name): Mapping(element=name) for name in self.extracted(source)}
        return self.mappings.get(source, {}) | extracted

    def rule(self, name: str) -> Rule | None:
        return self.rules.get(name) or STANDARD_RULES.get(name)

    def rules_of(self, element: str) -> list[tuple[str, Rule]]:
        """In the order in which they run."""
        found = self.elements[element]
        named = [(name, rule) for name in found.rules if (rule := self.rule(name))]
        return [*named, (found.allowed, Rule(allowed=found.allowed))] if found.allowed else named
