"""The statuses that a healthy server does not give, in this process, with a scheduler that can fail."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from airflow_nova.control.principals import add_principal
from airflow_nova.errors import UnavailableError
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.releases import Releases
from tests.support.people_api import PeopleApi

DOCUMENT = {"name": "p", "ownerGroup": "sales", "sql": "SELECT 'private'", "params": {"a": "confidential"}}
ONE = "/pipelines/nova/p"


class SchedulerThatLoadsNothing:
    is_down = False

    def dags(self, _):
        if self.is_down:
            raise UnavailableError("the scheduler did not answer")
        return {}

    reload = dags


@pytest.fixture
def scheduler():
    return SchedulerThatLoadsNothing()


@pytest.fixture
def api(settings, scheduler):
    api = PeopleApi(replace(settings, creations_per_hour=2), scheduler)
    with api.services.store.write() as session:
        add_principal(session, "sales")
    api("ann", "POST /pipelines", 201, DOCUMENT)
    return api


def test_without_a_ready_principal_nothing_is_written(api):
    assert (
        "pipeline-hr"
        in api("bob", "POST /pipelines", 409, DOCUMENT | {"name": "q", "ownerGroup": "hr"})["error"]
    )
    api.execute("UPDATE principals SET ready = false")
    api("ann", f"PUT {ONE}", 409, {"sql": "SELECT 2"})
    assert api("ann", f"GET {ONE}")["version"] == 1


def test_creations_are_limited_per_person_and_hour(api):
    api("ann", "POST /pipelines", 409, DOCUMENT)
    api("ann", "POST /pipelines", 201, DOCUMENT | {"name": "second"})
    api("ann", "POST /pipelines", 429, DOCUMENT | {"name": "third"})
    api("sam", "POST /pipelines", 201, DOCUMENT | {"name": "third"})
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=1)):
        api("ann", "POST /pipelines", 201, DOCUMENT | {"name": "fourth"})


def test_a_pipeline_that_airflow_has_not_loaded(api):
    assert api("ann", f"GET {ONE}")["state"] == "loading"
    api("ann", f"POST {ONE}/pause", 409)
    api("ann", f"POST {ONE}/resume", 409)
    with time_machine.travel(datetime.now(UTC) + timedelta(seconds=181)):
        assert api("ann", f"GET {ONE}")["state"] == "not-loaded"


def test_writes_need_no_scheduler_and_views_do(api, scheduler):
    scheduler.is_down = True
    for request in ("GET /pipelines", f"GET {ONE}", f"POST {ONE}/pause", f"POST {ONE}/resume"):
        api("ann", request, 502)
    assert api("ann", f"PUT {ONE}", 200, {"sql": "SELECT 2"})["version"] == 2
    assert api("ann", f"GET {ONE}/spec")["document"]["sql"] == "SELECT 2"
    api("ann", "POST /pipelines", 201, DOCUMENT | {"name": "q"})
    api("ann", f"DELETE {ONE}", 204)


def test_a_broken_store_gives_502(api):
    api.execute("ALTER TABLE pipelines RENAME TO gone")
    for request in (
        "POST /pipelines",
        "POST /pipelines/validate",
        f"PUT {ONE}",
        f"DELETE {ONE}",
        f"GET {ONE}/spec",
    ):
        api("ann", request, 502, DOCUMENT)


def test_the_reconciler_publishes_what_a_crash_left_out(api, settings):
    objects = FolderObjects(settings.objects_dir)
    objects.path("releases/latest").unlink()
    api.services.publisher.reconcile()
    releases = Releases(objects)
    assert list(releases.manifests(releases.latest())) == ["p"]


def test_audit_lines_hold_refusals_and_no_content(api):
    api("bob", f"DELETE {ONE}", 404)
    lines = api.execute("SELECT actor, action, outcome, detail FROM audit ORDER BY id")
    assert [line[:3] for line in lines] == [
        ("ann", "pipeline.create", "ok"),
        ("bob", "pipeline.delete", "refused:NotFound"),
    ]
    assert '"statementLength": 16' in lines[0].detail
    assert "private" not in str(lines) and "confidential" not in str(lines)
