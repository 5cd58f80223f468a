"""Executes a pinned notebook and keeps the executed copy."""

from __future__ import annotations

import json
import logging
from pathlib import Path
from typing import Any

import papermill
from nbclient.exceptions import DeadKernelError

from airflow_nova.errors import ConfigError
from airflow_nova.governance.sight import READS_KEY, Sight, ancestry
from airflow_nova.providers.temporary_folders import temporary_folder
from airflow_nova.resources.notebook import Notebook, strip_notebook
from airflow_nova.resources.results import TableResult, TaskResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.notebook.bridge import Bridge
from airflow_nova.runtime.notebook.kernel import KERNEL_NAME, scrubbed_kernel


def run_notebook(notebook: Notebook, context: TaskContext) -> TaskResult:
    run = context.run
    params = {**run.params, **notebook.params, "run_date": run.date, "run_id": run.id}
    # The system's temp folder, as the path of a socket must be short.
    with temporary_folder() as folder, Bridge(folder, notebook, context) as bridge:
        source, executed = folder / "source.ipynb", folder / "executed.ipynb"
        source.write_bytes(_pinned_content(notebook, context))
        try:
            error = _execute(source, executed, params, scrubbed_kernel(folder, bridge.environment))
        finally:
            # Also when the task is being stopped: the partial copy shows how far it got.
            copy = json.loads((executed if executed.exists() else source).read_bytes())
            for cell in copy["cells"]:
                cell.update({"outputs": _masked(cell["outputs"], bridge)} if "outputs" in cell else {})
            reads = ancestry(context.settings, context.recorder.fetched)
            copy["metadata"][READS_KEY] = reads
            kept = context.port.keep_notebook(json.dumps(copy, indent=1).encode())
    if error and Sight.of_anyone(context.settings).reaches_any(reads) and context.identity.is_pipeline:
        error = "the notebook failed after reading a table that a policy governs; its executed copy says why"
    # A retry runs the whole notebook again, so a failed one has no tables that count as done.
    tables = [] if error else [TableResult(table=table, rows=rows) for table, rows in bridge.written.items()]
    return TaskResult(error=error and bridge.mask(error), notebook=kept, tables=tables)


def _pinned_content(notebook: Notebook, context: TaskContext) -> bytes:
    if notebook.name and notebook.object_version:
        return context.port.published_notebook(notebook.name, notebook.object_version)
    path = context.files.get(notebook.file or "")
    if path is None or not path.is_file():
        raise ConfigError(f"the notebook {notebook.file} does not exist")
    return strip_notebook(path.read_bytes())


def _execute(source: Path, executed: Path, params: dict[str, str], kernel: type) -> str | None:
    """Why the notebook failed, if it did."""
    # papermill warns of every parameter that the notebook does not declare, such as `run_id`.
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    try:
        papermill.execute_notebook(
            source,
            executed,
            params,
            kernel_name=KERNEL_NAME,
            language="python",
            progress_bar=False,
            kernel_manager_class=kernel,
            coalesce_streams=True,
            store_widget_state=False,
        )
    except papermill.PapermillExecutionError as error:
        return f"the notebook failed at In [{error.exec_count}]: {error.ename}: {error.evalue}"
    except DeadKernelError:
        return "the notebook's kernel died; it was killed or ran out of memory"
    return None


def _masked(value: Any, bridge: Bridge) -> Any:
    match value:
        case str():
            return bridge.mask(value)
        case [str(), *_]:
            # Text is stored as a list of lines, and a secret may span several.
            joined = "".join(map(str, value))
            return value if (masked := bridge.mask(joined)) == joined else masked.splitlines(keepends=True)
        case list():
            return [_masked(item, bridge) for item in value]
        case dict():
            return {
                key: item if key in ("output_type", "name") else _masked(item, bridge)
                for key, item in value.items()
            }
    return value
