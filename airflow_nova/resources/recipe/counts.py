"""What became of the rows of a recipe's run."""

from pydantic import Field

from airflow_nova.resources.base import Model


class RowCounts(Model):
    """`read` is always the sum of the other three."""

    read: int
    written: int
    rejected: int
    deduplicated: int

    def __str__(self) -> str:
        return (
            f"{self.read:,} rows read = {self.written:,} written + {self.rejected:,} rejected "
            f"+ {self.deduplicated:,} deduplicated"
        )


class RecipeResult(Model):
    project: str
    branch: str
    commit: str | None = None
    targets: dict[str, RowCounts] = Field(default={})
    invalid: dict[str, str] = Field(default={})
    """The lake table that holds each source's rejected rows."""

    def summary(self) -> list[str]:
        return [f"target {name}: {counts}" for name, counts in self.targets.items()]
