"""A source that hangs must not take the threads that Airflow's own routes need."""

import pytest
from anyio import from_thread, to_thread

from airflow_nova.errors import UnavailableError
from tests.support.people_api import PeopleApi


def test_routes_that_wait_for_a_worker_leave_the_servers_pool_free(settings, subtests):
    api = PeopleApi(settings)
    services = api.services

    def report(*_):
        taken = from_thread.run_sync(lambda: to_thread.current_default_thread_limiter().borrowed_tokens)
        raise UnavailableError(f"{taken} taken")

    load = {"ownerGroup": "data", "ingest": {"from": {"connection": "c"}, "to": {"schema": "s"}}}
    for request, body, service, method in (
        ("POST /bundles/preview-load", load, services.connections, "resolve"),
        ("GET /slots", None, services.slots, "visible"),
        ("DELETE /slots/s", None, services.slots, "drop"),
        ("DELETE /connections/group/data/c", None, services.connections, "delete"),
        ("DELETE /connections/managed/c", None, services.connections, "delete"),
        ("GET /governance/policy-preview?user=ann", None, services.policies, "preview"),
        ("PUT /governance/opened-tables/t", None, services.policies.tables, "open"),
        ("DELETE /governance/opened-tables/t", None, services.policies.tables, "close"),
    ):
        with subtests.test(request), pytest.MonkeyPatch.context() as patch:
            patch.setattr(service, method, report)
            assert api("admin", request, 502, body) == {"error": "0 taken"}
