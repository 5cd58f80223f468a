from datetime import UTC, datetime

import pytest

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.tasks import run_task
from airflow_nova.settings import Settings
from tests.projects.support import MAIN, project_api
from tests.recipes.running import Port, write_files
from tests.reports.support import PEOPLE


@pytest.fixture(scope="package")
def api(tmp_path_factory):
    """Sales' project `shop`, whose table `s.people` is loaded."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOVA_HOME", str(tmp_path_factory.mktemp("reports")))
        api = project_api(Settings.load())
        elements = {"name": {}, "country": {}, "phone": {}, "spent": {"type": "decimal(8,2)"}}
        api("ann", f"POST {MAIN}/uploads", body={"name": "a.csv", "source": "a", "text": PEOPLE})
        api("ann", f"POST {MAIN}/elements", body={"entries": elements})
        api("ann", f"POST {MAIN}/sources/a/mappings", body={"mappings": {name: name for name in elements}})
        target = {"to": {"schema": "s"}, "table": "people"}
        api("ann", f"POST {MAIN}/targets", body={"entries": {"clean": target}})
        recipe = {
            "sources": {"a": {"from": {"files": "a.csv"}}},
            "elements": elements,
            "mappings": {"a": {name: name for name in elements}},
            "targets": {"clean": target},
        }
        task = Task(name="t", recipe=RecipeTask(project="shop", recipe=recipe))
        run, files = Run("run", datetime.now(UTC)), write_files({"a.csv": PEOPLE})
        context = TaskContext(api.services.settings, run, Port(), files, run.id, MACHINE_OWNER)
        assert run_task(task, context).error is None
    return api
