"""The node library: every kind of node, with the types it links by and its parameters."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, create_model, model_validator

from airflow_nova.resources.base import Digest, Model
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Source, TargetType
from airflow_nova.resources.recipe.registered import SqlKind
from airflow_nova.resources.recipe.words import Code, Name, Prose, SourceField, short_for

GROUP = "airflow_nova.node_kinds"
RULES_KIND = "processing_rules"
EXTRACTED_KIND = "extracted_load"
SAVE_KINDS: dict[TargetType, str] = {
    "lake": "structured_load",
    "relational": "relational_load",
    "document": "document_load",
}
DataType = Literal["raw", "items", "records"] | TargetType
"""`raw` rows have a source's columns, and `records` have elements. `items` await extraction."""
_STEPS = "airflow_nova.runtime.recipe.steps"


class SaveParams(Model):
    target: Name


class DeduplicationParams(Model):
    key: list[Name] = Field(default=[])
    """Rows that agree in these columns are one, unless a value is empty. Whole rows when omitted."""
    keep: Literal["first", "last"] = "first"
    order_by: Name | None = None
    """What `first` and `last` go by; the order of reading when omitted, and in a tie."""


class Lookup(Model):
    source: Name
    """One of the recipe's sources. It is held in memory, and no two of its rows may share a key."""
    match: dict[Name, SourceField] = Field(min_length=1)
    """A column of the records, and the source's column that must equal it."""
    take: dict[Name, SourceField] = Field(min_length=1)
    """A new column, and the source's column that fills it."""
    required: bool = False
    """Reject a row that has no match."""


class EnrichmentParams(Model):
    lookups: dict[Name, Lookup] = Field(default={})
    columns: dict[Name, Code] = Field(default={})
    """Columns to add or replace, each a SQL expression over the input and what was looked up."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.lookups or self.columns):
            raise ValueError("give `lookups`, `columns` or both")
        return self


class RowRule(Model):
    valid: Code
    """A SQL condition over the columns. As in a CHECK constraint, NULL passes."""
    message: Prose = ""


class CrossFieldParams(Model):
    rules: dict[Name, Annotated[RowRule, short_for("valid", str)]] = Field(min_length=1)
    """A row that breaks several is rejected by the first in order of name."""


class PredictionParams(Model):
    model: SourceField
    """The ONNX file: its path in the bundle, or the name of the upload."""
    digest: Digest | None = None
    """Of an uploaded model."""
    features: list[Name] = Field(min_length=1)
    """The columns of the model's one input, or one for each of its inputs, in order."""
    column: Name = "prediction"
    output: SourceField | None = None
    """The model's output to keep; its first when omitted."""
    index: int | None = Field(default=None, ge=0, le=10**6)
    """Which of a row's values to keep, if the output has several, such as a class's probability."""


@dataclass(frozen=True)
class NodeKind:
    name: str
    title: str
    category: str
    description: str
    params: type[Model] = Model
    step: str | None = None
    """`module:function`. It takes a `StepContext`, the parameters and a `Flow`, and returns a Flow."""
    input: DataType | None = "records"
    output: DataType = "records"

    @property
    def role(self) -> Literal["load", "transform", "save"]:
        return "load" if self.input is None else "save" if self.output in SAVE_KINDS else "transform"

    def describe(self) -> dict[str, Any]:
        keys = ("name", "title", "category", "description", "role", "input", "output")
        return {key: getattr(self, key) for key in keys} | {"params": self.params.model_json_schema()}


def _save(output: TargetType, title: str, what: str) -> NodeKind:
    return NodeKind(SAVE_KINDS[output], title, "save", f"Writes {what}.", SaveParams, output=output)


SOURCE_KIND = NodeKind(
    "source", "Source", "load", "Reads a source. Each source is such a node.", input=None, output="raw"
)
_BUILT_IN = (
    SOURCE_KIND,
    NodeKind(
        RULES_KIND,
        "Processing rules",
        "quality",
        "Maps a source's columns to elements, and runs each element's rules.",
        input="raw",
    ),
    NodeKind(
        EXTRACTED_KIND,
        "Load extracted items",
        "quality",
        "Pivots each item's latest extractions into a row, and runs each element's rules.",
        step="airflow_nova.runtime.extraction:reject_unanswered",
        input="items",
    ),
    NodeKind(
        "cross_field_rules",
        "Cross-field rules",
        "quality",
        "Rejects rows that break a condition over several columns.",
        CrossFieldParams,
        f"{_STEPS}.expressions:check_rows",
    ),
    NodeKind(
        "deduplication",
        "Deduplication",
        "quality",
        "Keeps one row for each key.",
        DeduplicationParams,
        f"{_STEPS}.deduplication:deduplicate",
    ),
    NodeKind(
        "enrichment",
        "Enrichment",
        "enrichment",
        "Adds columns that are looked up in another source or derived by SQL.",
        EnrichmentParams,
        f"{_STEPS}.enrichment:enrich",
    ),
    NodeKind(
        "model_prediction",
        "Model prediction",
        "enrichment",
        "Adds the prediction of an ONNX model.",
        PredictionParams,
        f"{_STEPS}.prediction:predict",
    ),
    _save("lake", "Structured load", "Iceberg tables in the lake"),
    _save("relational", "Relational load", "tables through a connection"),
    _save("document", "Document load", "MongoDB collections"),
)


@cache
def installed_kinds() -> dict[str, NodeKind]:
    """Each entry point names a list of them. None can replace one that comes with Nova."""
    added = {kind.name: kind for entry in entry_points(group=GROUP) for kind in entry.load()}
    built_in = {kind.name: kind for kind in _BUILT_IN}
    return built_in | added | built_in


def first_kind(source: Source) -> NodeKind:
    """The one kind of node that the source can lead to."""
    return installed_kinds()[EXTRACTED_KIND if source.extraction else RULES_KIND]


def node_library(recipe: Recipe) -> dict[str, NodeKind]:
    installed = installed_kinds()
    own = {name: _sql_kind(name, kind) for name, kind in recipe.kinds.items() if name not in installed}
    return installed | own


class _SqlParams(Model):
    model_config = ConfigDict(validate_by_name=False)


def _sql_kind(name: str, kind: SqlKind) -> NodeKind:
    # Numbered fields, since a parameter may be named like one of pydantic's own attributes.
    fields: dict[str, Any] = {
        f"p{index}": (
            str | bool | int | float,
            Field(
                ... if param.default is None else param.default,
                alias=key,
                title=key,
                description=f"{param.description} ({param.type})".strip(),
            ),
        )
        for index, (key, param) in enumerate(kind.params.items())
    }
    params = create_model(name, __base__=_SqlParams, **fields)
    step = f"{_STEPS}.expressions:run_sql_kind"
    return NodeKind(name, kind.title or name, kind.category, kind.description, params, step)
