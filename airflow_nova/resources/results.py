"""What a task reports when it ends."""

from __future__ import annotations

from typing import Literal

from pydantic import Field, JsonValue
from pydantic.json_schema import SkipJsonSchema

from airflow_nova.resources.base import Model
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.recipe.counts import RecipeResult


class TableResult(Model):
    table: str
    """catalog.schema.table in the lake, and connection:schema.table elsewhere."""
    source: str | None = None
    """For a load, the table's name in its source."""
    rows: int = 0
    bytes: int = 0
    seconds: float = 0
    error: str | None = None
    is_unchanged: bool = False
    """A load found nothing new, so nothing that waits for this table need run."""
    notes: list[str] = Field(default=[])
    """What the load did that was not asked of it in so many words. No data values."""

    def after(self, earlier: TableResult | None) -> TableResult:
        """With what an earlier attempt of the same run landed."""
        if earlier is None:
            return self
        sums = {"rows": earlier.rows + self.rows, "bytes": earlier.bytes + self.bytes}
        return self.model_copy(update={**sums, "is_unchanged": self.is_unchanged and earlier.is_unchanged})


class CheckResult(Model):
    name: str
    severity: Literal["error", "warn"]
    failing_rows: int = 0
    columns: list[str] = Field(default=[])
    sample: list[list[JsonValue]] = Field(default=[])
    reads: list[str] | None = None
    """The tables that it read, and those that they came from. Their policies decide who sees the sample."""
    error: str | None = None
    """Why the check could not run. That fails the task whatever the severity."""

    @property
    def fails_task(self) -> bool:
        return self.error is not None or (self.failing_rows > 0 and self.severity == "error")

    def __str__(self) -> str:
        rows = f"{self.failing_rows:,} failing row{'s' * (self.failing_rows != 1)}"
        return f"{self.name}: {self.error or (rows if self.failing_rows else 'passed')}"


class UpkeepResult(Model):
    table: str
    files_compacted: int = 0
    files_written: int = 0
    snapshots_expired: int = 0
    files_removed: int = 0
    error: str | None = None

    def __str__(self) -> str:
        done = (
            f"{self.files_compacted:,} files compacted into {self.files_written:,}, "
            f"{self.snapshots_expired:,} snapshots expired, {self.files_removed:,} unused files removed"
        )
        return f"{self.table}: {self.error or done}"


class TaskResult(Model):
    error: str | None = None
    retryable: bool = True
    tables: list[TableResult] = Field(default=[])
    checks: list[CheckResult] = Field(default=[])
    upkeep: list[UpkeepResult] = Field(default=[])
    recipe: RecipeResult | None = None
    notebook: str | None = None
    """Where the executed copy is kept."""
    lineage: SkipJsonSchema[list[Step]] = Field(default=[], exclude_if=lambda steps: not steps)
    """For the server, which keeps it apart from the result and shows it by the catalogs' grants."""

    @classmethod
    def of_tables(cls, tables: list[TableResult]) -> TaskResult:
        errors = [table.error for table in tables if table.error]
        error = f"{len(errors)} of {len(tables)} tables failed: {errors[0]}" if errors else None
        return cls(error=error, tables=tables)

    @property
    def landed(self) -> list[TableResult]:
        return [table for table in self.tables if table.error is None]

    @property
    def state(self) -> Literal["success", "partial", "failed"]:
        return "success" if self.error is None else "partial" if self.landed else "failed"

    @property
    def kept_on_retry(self) -> list[TableResult]:
        """A retry redoes only the tables that failed. Running a successful task again redoes them all."""
        return self.landed if self.error else []

    def summary(self) -> list[str]:
        """A line for each thing the task did. No data values, so it may go to a log."""
        return [
            *(f"{table.table}: {table.error or f'{table.rows:,} rows'}" for table in self.tables),
            *(f"{table.table}: {note}" for table in self.tables for note in table.notes),
            *map(str, self.checks),
            *map(str, self.upkeep),
            *(self.recipe.summary() if self.recipe else []),
            *([f"executed notebook: {self.notebook}"] if self.notebook else []),
        ]


class RunResults(Model):
    version: int
    tasks: dict[str, TaskResult]
    """For each task whose latest attempt has ended by itself."""
