"""Where a recipe reads and where it writes."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Digest, LakeTable, Model
from airflow_nova.resources.file_options import DateOrder, DecimalMark
from airflow_nova.resources.ingest import ColumnType, SinkOptions, SourceOptions, TableOptions
from airflow_nova.resources.recipe.derived import DEFAULT_PLACE, Enrichment, Extraction, KnowledgeBase, Place
from airflow_nova.resources.recipe.words import Code, Name, Prose, SourceField

TargetType = Literal["lake", "relational", "document"]


class ColumnAnalysis(Model):
    type: str
    nulls: int = 0
    """Blank text counts too."""
    distinct: int = 0
    looks_like: str | None = None
    """What most of a text column's values are: email, phone, url, date, number or boolean."""


class Analysis(Model):
    """Holds no value of the data, so whoever may read the recipe may see it."""

    rows: int
    """How many were looked at."""
    is_complete: bool = True
    """False if the source has more."""
    columns: dict[str, ColumnAnalysis]


class Source(Model):
    description: Prose = ""
    origin: SourceOptions | None = Field(default=None, alias="from")
    """As in a load."""
    digest: Digest | None = None
    """Of an uploaded file. `from.files` is then its name."""
    lake: LakeTable | None = None
    """A table or view as catalog.schema.table, in place of `from`."""
    table: SourceField | None = None
    """Which table of `from` to read, if it has several."""
    where: Code | None = None
    """A row filter in the SQL of the database or the lake."""
    exclude: list[SourceField] = Field(default=[])
    """Columns that are not read, and so reach no invalid set either."""
    types: dict[str, ColumnType] = Field(default={})
    date_order: DateOrder | None = None
    """Of dates that a database or the lake holds as text. Files have this key in `from`."""
    decimal_mark: DecimalMark | None = None
    """Likewise, of numbers."""
    connector_type: Name | None = None
    """One of the recipe's, whose form `from.config` fills in."""
    invalid: LakeTable | None = None
    """The table for rejected rows; PROJECT_SOURCE_invalid beside the first lake target when omitted."""
    extraction: Extraction | None = None
    """Its rows are items, such as messages, from which a model extracts elements."""
    enrichment: Enrichment | None = None
    """A model derives facts about each of its rows."""
    knowledge: KnowledgeBase | None = None
    """Its `from.files` are documents, which are indexed for semantic search."""
    kept_in: Place = DEFAULT_PLACE
    """The lake schema for its items, extractions, facts or passages."""
    built_by: Name | None = None
    """The master that built it from a brief: the AI-built badge."""
    brief: Prose = ""
    """What the master was asked for."""
    analysis: Analysis | None = None

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        origin = self.origin
        if (origin is None) == (self.lake is None):
            raise ValueError("give either `from` or `lake`")
        if origin is None and (self.table or self.types or self.connector_type):
            raise ValueError("`table`, `types` and `connectorType` go with `from`; remove them")
        if self.digest and not self.file_pattern:
            raise ValueError("an upload needs its file's name in `from.files`, and no connection")
        if origin and origin.replication == "cdc":
            raise ValueError(
                "a recipe reads its source whole; load the changes into the lake, and use `lake`"
            )
        if origin and origin.files and self.where:
            raise ValueError("`where` needs a database or a lake table; remove it")
        if origin and origin.files and (self.date_order or self.decimal_mark):
            raise ValueError("`dateOrder` and `decimalMark` of files belong in `from`; move them there")
        return self

    @model_validator(mode="after")
    def _check_derived(self) -> Self:
        if sum(map(bool, (self.extraction, self.enrichment, self.knowledge))) > 1:
            raise ValueError("give at most one of `extraction`, `enrichment` and `knowledge`")
        if self.knowledge and not (self.origin and self.origin.files):
            raise ValueError("`knowledge` needs the documents' pattern in `from.files`, such as docs/**")
        if self.knowledge and (self.table or self.exclude or self.types):
            raise ValueError("`table`, `exclude` and `types` do not apply to documents; remove them")
        if self.knowledge and self.knowledge.uploads and (self.digest or not self.file_pattern):
            raise ValueError("`knowledge.uploads` go with neither a connection nor a `digest`; remove one")
        return self

    @property
    def uploads(self) -> dict[str, str]:
        """The digest of each uploaded file, by its name."""
        if self.digest and self.file_pattern:
            return {self.file_pattern: self.digest}
        return self.knowledge.uploads if self.knowledge else {}

    @property
    def file_pattern(self) -> str | None:
        """Of files that are uploaded or lie in the bundle."""
        return self.origin.files if self.origin and not self.origin.connection else None

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(exclude=self.exclude, where=self.where, types=self.types)


class Target(Model):
    description: Prose = ""
    to: SinkOptions
    """As in a load."""
    documents: bool = False
    """The connection is to MongoDB: `schema` is the database, and tables are collections."""
    table: Name | None = None
    """Takes every column that has no binding to this target. Without it, only bound elements land."""
    write: Literal["replace", "append", "upsert"] = "replace"
    key: list[Name] = Field(default=[])
    """For `upsert`: the columns that identify a row in each of the target's tables."""

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        if bool(self.key) != (self.write == "upsert"):
            raise ValueError("`write: upsert` and `key` go together; give both or neither")
        if self.documents and self.to.connection is None:
            raise ValueError("`documents` needs a MongoDB connection in `to`")
        return self

    @property
    def type(self) -> TargetType:
        return "document" if self.documents else "relational" if self.to.connection else "lake"


def upload_path(digest: str) -> str:
    """Where an uploaded file is among a pipeline's files."""
    return f"uploads/{digest}"
