"""What a model makes of a source: extracted elements, derived facts, or a knowledge base."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from airflow_nova.resources.base import Digest, Model, spelled
from airflow_nova.resources.names import CATALOG_NAME
from airflow_nova.resources.recipe.words import Name, Prose, SourceField, short_for

DEFAULT_PLACE = "warehouse.sources"
Place = Annotated[str, spelled(rf"{CATALOG_NAME}\.[a-z_][a-z0-9_]{{0,62}}", "catalog.schema, in lower case")]
Cap = Annotated[int, Field(ge=1, le=10**6)]
Columns = Annotated[list[SourceField], Field(min_length=1, max_length=100)]
FactType = Literal["varchar", "boolean", "bigint", "double", "date"]
_PYTHON_TYPES: dict[FactType, Any] = {
    "varchar": str,
    "boolean": bool,
    "bigint": Annotated[int, Field(ge=-(2**63), lt=2**63)],
    "double": FiniteFloat,
    "date": date,
}
_READERS = {name: TypeAdapter(kind) for name, kind in _PYTHON_TYPES.items()}
LONGEST_VALUE = 10_000
EXTRACTION_PROBLEM = "extraction_problem"


class Fact(Model):
    prompt: Annotated[Prose, Field(min_length=1)]
    """What to find out about a record."""
    type: FactType = "varchar"
    choices: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(default=[], max_length=250)
    """For `varchar`: the only values that it may have."""

    @model_validator(mode="after")
    def _check_choices(self) -> Self:
        if self.choices and self.type != "varchar":
            raise ValueError("`choices` go with the type varchar; remove one of the two")
        return self

    def read(self, text: str) -> Any:
        """The value that a text stands for. The ValueError does not quote it."""
        if self.choices and text not in self.choices:
            raise ValueError(f"it must be one of {', '.join(self.choices)}")
        if len(text) > LONGEST_VALUE or "\0" in text:
            raise ValueError(f"it must have at most {LONGEST_VALUE:,} characters, and no NUL")
        # Pydantic would take a number for the seconds since 1970.
        if not (self.type == "date" and text.count("-") != 2):
            with suppress(ValidationError):
                return _READERS[self.type].validate_strings(text)
        raise ValueError(f"it must be a {self.type}{' as YYYY-MM-DD' if self.type == 'date' else ''}")

    def spelt(self, value: str | bool | float | None) -> str | None:
        """The one text under which a value is kept."""
        if value is None or not (text := str(value).strip()):
            return None
        found = self.read(text)
        return str(found).lower() if self.type == "boolean" else str(found)


class Enrichment(Model):
    key: Columns
    """The columns that identify a record."""
    inputs: Columns
    """The only columns that the model sees. A record is asked about again when one of them changes."""
    facts: dict[Name, Annotated[Fact, short_for("prompt", str)]] = Field(min_length=1, max_length=50)
    """Each becomes the columns NAME, NAME_confidence and NAME_status."""
    max_per_run: Cap = 500
    """The most records that one run asks the model about."""


class Extraction(Model):
    elements: list[Name] = Field(default=[], max_length=100)
    """Those to look for. When omitted, all that are not deprecated and that no column is mapped to."""
    key: Columns = Field(default=["item_id"])
    """The columns that identify an item."""
    inputs: Columns = Field(default=["sent_at", "author", "subject", "text"])
    """The only columns that the model sees."""
    max_per_run: Cap = 500
    """The most items that one run asks the model about."""


class KnowledgeBase(Model):
    chunk_tokens: int = Field(default=128, ge=16, le=500)
    """The most tokens in a passage, of which a word has one or two. Passages end with a sentence."""
    overlap_tokens: int = Field(default=16, ge=0, le=250)
    """How much of a passage the next may repeat."""
    uploads: dict[SourceField, Digest] = Field(default={}, max_length=10_000)
    """Uploaded documents, by path. A deploy fills this in from the bundle's files."""

    @model_validator(mode="after")
    def _check_overlap(self) -> Self:
        if self.overlap_tokens * 2 > self.chunk_tokens:
            raise ValueError("`overlapTokens` is more than half of `chunkTokens`; lower it")
        return self


def extracted_column(element: str) -> str:
    return f"extracted_{element}"


def fact_columns(fact: str) -> tuple[str, str, str]:
    return fact, f"{fact}_confidence", f"{fact}_status"
