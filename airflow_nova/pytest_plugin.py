"""The `nova` fixture: run a bundle on a temporary lake, and look at its tables."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import date as Date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from airflow_nova.settings import DEFAULT_CATALOG, ENVIRONMENT_PREFIX, Settings

if TYPE_CHECKING:
    from airflow_nova.resources.names import TableName
    from airflow_nova.resources.results import TaskResult

_SHELL_SETTINGS = (ENVIRONMENT_PREFIX, "NOVA_", "AIRFLOW_HOME", "AIRFLOW_CONFIG")


class TemporaryLake:
    def __init__(self, settings: Settings, monkeypatch: pytest.MonkeyPatch) -> None:
        self._settings = settings
        self._monkeypatch = monkeypatch

    def connect(self, name: str, url: str) -> None:
        """Give the bundle's connection of this name a URL."""
        from airflow_nova.resources.connection import environment_variable

        self._monkeypatch.setenv(environment_variable(name), url)

    def seed(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Create or replace a table. Its types follow from the Python values."""
        import pyarrow as pa

        from airflow_nova.providers.iceberg import Lake

        names = dict.fromkeys(name for row in rows for name in row)
        data = pa.table({name: [row.get(name) for row in rows] for name in names})
        with Lake(self._settings).write(self._known(table), data.schema, "replace") as write:
            write.commit(write.target.write(data.to_batches()))

    def run(
        self,
        folder: str | Path = ".",
        *,
        target: str | None = None,
        only: str | None = None,
        task: str | None = None,
        date: str | None = None,
        params: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> dict[str, TaskResult]:
        """As `nova run`. Returns the results by `pipeline.task`; with `check`, a failure fails the test."""
        from airflow_nova.cli.chosen_pipelines import choose_pipelines
        from airflow_nova.cli.local_run import LocalRun

        pipelines = choose_pipelines(Path(folder), target, "test", only, task, params or {}).pipelines
        for pipeline in pipelines:
            for _, catalog in pipeline.plan.grants:
                self._add_catalog(catalog)
        run = LocalRun(self._settings, Date.fromisoformat(date) if date else None, params or {}, task)
        if not run.run(pipelines) and check:
            failures = (f"{name}: {result.error}" for name, result in run.results.items() if result.error)
            pytest.fail("\n".join(failures), pytrace=False)
        return run.results

    def sql(self, statement: str) -> list[dict[str, Any]]:
        from airflow_nova.runtime.context import open_engine

        with open_engine(self._settings).execute(statement) as answer:
            rows: list[dict[str, Any]] = answer.batches.read_all().to_pylist()
        return rows

    def rows(self, table: str) -> list[dict[str, Any]]:
        """Sorted by their values, column by column, so that a test need not depend on the order of files."""
        rows = self.sql(f"SELECT * FROM {self._known(table).sql}")
        return sorted(rows, key=lambda row: [_sort_key(value) for value in row.values()])

    def _known(self, table: str) -> TableName:
        from airflow_nova.resources.names import TableName

        name = TableName.parse(table if table.count(".") > 1 else f"{DEFAULT_CATALOG}.{table}")
        self._add_catalog(name.catalog)
        return name

    def _add_catalog(self, name: str) -> None:
        from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs

        catalogs = read_catalogs(self._settings)
        if name not in catalogs:
            added = catalogs[DEFAULT_CATALOG].model_copy(update={"name": name})
            write_catalogs(self._settings, [*catalogs.values(), added])


def _sort_key(value: Any) -> tuple[bool, Any]:
    return value is None, repr(value) if isinstance(value, list | dict) else value


@pytest.fixture
def nova(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> TemporaryLake:
    """An empty lake of this test's own."""
    # The shell's settings may name a real catalog or Trino, which a test must never write to.
    for name in [name for name in os.environ if name.startswith(_SHELL_SETTINGS)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NOVA_HOME", str(tmp_path / "nova-home"))
    return TemporaryLake(Settings.load(), monkeypatch)
