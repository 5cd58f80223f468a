"""The project's dictionary: its elements, the columns that feed them, and where they land."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import ColumnType
from airflow_nova.resources.problems import validated
from airflow_nova.resources.recipe.words import Name, Prose, SourceField, short_for


class Place(Model):
    table: Name | None = None
    column: Name | None = None


class FanOut(Model):
    by: SourceField
    """An element, or else a column of the source."""
    cases: dict[str, Place] = Field(min_length=1, max_length=1000)
    """For a value of that field, the table or column to use instead of the binding's own."""


class Binding(Place):
    """The target's `table` and the element's name stand in for what is omitted."""

    fan_out: FanOut | None = None


class ElementVersion(Model):
    type: ColumnType = "varchar"
    definition: Prose = ""
    owner: Prose = ""
    status: Literal["draft", "approved", "deprecated"] = "draft"
    rules: list[Name] = Field(default=[], max_length=100)
    """They run in this order, each on the value that the one before returned."""
    allowed: Name | None = Field(default=None, alias="list")
    """A reference list that the value must be in, after the rules."""
    bindings: dict[Name, Binding] = Field(default={})
    """By target."""


class Element(ElementVersion):
    version: int = Field(default=1, ge=1, le=10**9)
    history: dict[str, ElementVersion] = Field(default={})
    """The earlier versions, by number."""

    def revised(self, changes: dict[str, Any]) -> Element:
        """The next version, with these keys changed as a file spells them; this one if nothing changes."""
        now = self.model_dump(include=set(ElementVersion.model_fields))
        before, after = validated(ElementVersion, now), validated(ElementVersion, now | changes)
        if after == before:
            return self
        history = self.history | {str(self.version): before}
        return Element(**dict(after), version=self.version + 1, history=history)


class Mapping(Model):
    element: Name
    notes: Prose = ""
    confidence: float = Field(default=1, ge=0, le=1)


SourceMappings = dict[SourceField, Annotated[Mapping, short_for("element", str)]]
