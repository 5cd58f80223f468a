"""What bundles and running tasks ask of projects."""

from types import SimpleNamespace

import pytest
import yaml

from airflow_nova.control.pipelines import current_pipeline, find_pipeline
from airflow_nova.control.task_gateway import Attempt
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError, NotFoundError
from airflow_nova.resources.project import Project
from tests.projects.support import CUSTOMERS, MAIN, PROJECT, caller


@pytest.fixture
def ready(api):
    """Main can run."""
    api("ann", f"POST {MAIN}/uploads", body={"name": "customers.csv", "source": "crm", "text": CUSTOMERS})
    api("ann", f"POST {MAIN}/elements", body={"entries": {"email": {}}})
    api("ann", f"PATCH {MAIN}/elements/email", body={"changes": {"definition": "Where we write to: é"}})
    api("ann", f"POST {MAIN}/sources/crm/mappings", body={"mappings": {"E-Mail": "email"}})
    api(
        "ann", f"POST {MAIN}/targets", body={"entries": {"clean": {"to": {"schema": "s"}, "table": "people"}}}
    )
    return api


def attempt(api, run_id, group="sales"):
    with api.services.store.read() as session:
        row = find_pipeline(session, "project-shop")
        pipeline = current_pipeline(session, row).model_copy(update={"owner_group": group})
    return Attempt(SimpleNamespace(pipeline_id=row.id, pipeline=pipeline), run_id, pipeline.tasks[0], 1)


def test_an_export_deploys_as_no_change_and_an_edit_as_one_commit(ready):
    lifecycle, store = ready.services.projects.lifecycle, ready.services.store
    ready("ann", f"POST {MAIN}/sources/crm/analysis")
    ready("ann", f"POST {PROJECT}/schedule", body={"schedule": {"cron": "0 3 * * *"}})
    recipe = yaml.safe_load(ready("ann", f"GET {MAIN}/export")["yaml"])
    assert recipe.pop("kind") == "Project" and "analysis" not in recipe["sources"]["crm"]
    header = {"name": recipe.pop("name"), "schedule": recipe.pop("schedule"), "ownerGroup": "sales"}
    edited = Project.model_validate(
        header | {"schedule": None, "recipe": recipe | {"elements": {"email": {"owner": "sam"}, "age": {}}}}
    )
    before = ready("ann", f"GET {MAIN}")["head"]["id"]
    with store.write() as session:
        assert (
            lifecycle.check(session, caller("ann"), Project.model_validate(header | {"recipe": recipe})) == []
        )
        assert lifecycle.check(session, caller("ann"), edited) == ["elements", "schedule"]
        with pytest.raises(ConflictError, match="another group"):
            lifecycle.check(session, caller("bob"), edited.model_copy(update={"owner_group": "hr"}))
        for _ in range(2):
            lifecycle.save(session, caller("sam"), edited, "Deploy")
    head = ready("ann", f"GET {MAIN}")["head"]
    assert (head["parents"], head["author"]) == ([before], "sam")
    assert ready("ann", f"GET {MAIN}/elements")["entries"]["email"] == {"owner": "sam", "version": 3}
    assert ready("ann", f"GET {MAIN}/sources/crm/analysis")["rows"] == 5
    assert ready("ann", f"GET {PROJECT}")["schedule"] is None


def test_a_new_file_drops_the_old_analysis(ready):
    ready("ann", f"POST {MAIN}/sources/crm/analysis")
    ready("ann", f"PATCH {MAIN}/sources/crm", body={"changes": {"description": "From sales"}})
    ready("ann", f"GET {MAIN}/sources/crm/analysis")
    ready(
        "ann",
        f"POST {MAIN}/uploads",
        body={"name": "Q1 [final].csv", "source": "crm", "text": "E-Mail\na@b.c\n"},
    )
    ready("ann", f"GET {MAIN}/sources/crm/analysis", 409)
    assert ready("ann", f"GET {MAIN}/sources/crm/sample")["rows"] == [["a@b.c"]]


def test_a_scheduled_run_takes_main_and_its_retry_keeps_that_commit(ready):
    pins = ready.services.projects.pins
    first = pins.recipe_task(attempt(ready, "monday"), "")
    later = ready("ann", f"POST {MAIN}/elements", body={"entries": {"age": {}}})["commit"]
    assert pins.recipe_task(attempt(ready, "monday"), "") == first
    tuesday = pins.recipe_task(attempt(ready, "tuesday"), "")
    assert (tuesday.commit, tuesday.sandbox, list(tuesday.recipe.elements)) == (later, None, ["email", "age"])
    assert ready.execute("SELECT version FROM pipelines") == [(1,)]


def test_a_task_gets_only_what_is_its_own(ready):
    pins = ready.services.projects.pins
    with pytest.raises(NotFoundError):
        pins.recipe_task(attempt(ready, "monday", group="hr"), "")
    pins.recipe_task(attempt(ready, "monday"), "")
    [(used,)] = ready.execute("SELECT id FROM project_runs")
    with pytest.raises(ConfigError, match="another run"):
        pins.recipe_task(attempt(ready, "tuesday"), used)
    with pytest.raises(ForbiddenError):
        pins.connection(attempt(ready, "monday"), "payroll")


def test_a_branch_cannot_run_a_governed_source_under_another_name(ready):
    trial = f"{PROJECT}/branches/trial"
    ready("ann", f"POST {PROJECT}/branches", body={"name": "trial"})
    policy = {"source": "crm", "exempt": ["sales"], "rowFilter": "false"}
    ready("ann", f"POST {MAIN}/policies", body={"entries": {"closed": policy}})
    ready("ann", f"POST {trial}/uploads", body={"name": "customers.csv", "source": "copy", "text": CUSTOMERS})
    ready("ann", f"POST {trial}/sources/copy/mappings", body={"mappings": {"E-Mail": "email"}})
    ready("ann", f"DELETE {trial}/sources/crm/mappings?columns=E-Mail")
    assert "policy on the source crm" in ready("ann", f"POST {trial}/runs", 409)["error"]
