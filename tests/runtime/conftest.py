from datetime import UTC, datetime

import pytest

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.resources.connection import from_environment
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.local_port import LocalPort
from airflow_nova.runtime.tasks import run_task


@pytest.fixture
def run(settings, tmp_path):
    """Runs a task in this process. Calls with one `attempt_of` are attempts of the same task."""

    def run(params=None, contents=None, attempt_of="task", **task):
        files = {name: tmp_path / name for name in contents or {}}
        for name, path in files.items():
            path.write_text(contents[name])
        port = LocalPort(
            FolderObjects(settings.objects_dir), attempt_of, from_environment, None, lambda *_: None
        )
        about = Run("run-1", datetime(2025, 5, 6, tzinfo=UTC), params=params or {})
        return run_task(
            Task.model_validate({"name": "t", **task}),
            TaskContext(settings, about, port, files, attempt_of, MACHINE_OWNER),
        )

    return run
