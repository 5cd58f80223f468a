"""Where a SQL task writes the rows of its query."""

from typing import Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Model


class Into(Model):
    table: str
    """catalog.schema.table. The schema and the table are created if missing."""
    write: Literal["replace", "append", "upsert"] = "replace"
    key: list[str] = Field(default=[])
    """The columns that identify a row, for `upsert`."""
    where: str | None = None
    """Replace only the rows that match. The query may return no others."""

    @property
    def replaces_table(self) -> bool:
        """That may change its columns, which is as much as creating it."""
        return self.write == "replace" and self.where is None

    @model_validator(mode="after")
    def _check_mode(self) -> Self:
        if (self.write == "upsert") != bool(self.key):
            raise ValueError("`write: upsert` and `key` go together; give both or neither")
        if self.where is not None and self.write != "replace":
            raise ValueError(f"`where` needs `write: replace`, found `write: {self.write}`")
        return self
