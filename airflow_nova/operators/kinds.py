"""The operators. None has template fields: statements and parameters never pass through Jinja."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from airflow_nova.operators.base import NovaOperator
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.into import Into
from airflow_nova.resources.notebook import Notebook
from airflow_nova.resources.quality import Check
from airflow_nova.resources.recipe.task import RecipeTask

Keys = Mapping[str, Any]


class SqlOperator(NovaOperator):
    """Run one statement. With `into`, write a query's rows to a table."""

    ui_color = "#cfe3ff"

    def __init__(self, *, sql: str, into: Into | Keys | None = None, **kwargs: Any) -> None:
        super().__init__(work={"sql": sql, "into": into}, **kwargs)


class IngestOperator(NovaOperator):
    """Load tables from a database, a topic or files into the lake, a database or a bucket."""

    ui_color = "#d3f0d9"

    def __init__(self, *, ingest: Ingest | Keys, **kwargs: Any) -> None:
        super().__init__(work={"ingest": ingest}, **kwargs)


class QualityOperator(NovaOperator):
    """Check tables, and keep a sample of the rows that fail."""

    ui_color = "#fff1c2"

    def __init__(self, *, checks: Sequence[Check | Keys], **kwargs: Any) -> None:
        super().__init__(work={"quality": checks}, **kwargs)


class NotebookOperator(NovaOperator):
    """Run a notebook, and keep the executed copy."""

    ui_color = "#f3d9f0"

    def __init__(self, *, notebook: Notebook | Keys, **kwargs: Any) -> None:
        super().__init__(work={"notebook": notebook}, **kwargs)


class OptimizeOperator(NovaOperator):
    """Compact tables, expire their old snapshots, and remove the files that nothing uses."""

    ui_color = "#e4e4e4"

    def __init__(self, *, tables: Sequence[str], **kwargs: Any) -> None:
        super().__init__(work={"optimize": tables}, **kwargs)


class RecipeOperator(NovaOperator):
    """Take a recipe's sources through its rules into its targets."""

    ui_color = "#ffe0cc"

    def __init__(self, *, recipe: RecipeTask | Keys, **kwargs: Any) -> None:
        super().__init__(work={"recipe": recipe}, **kwargs)
