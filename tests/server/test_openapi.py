"""Generated requests for every operation: none may give a 500, or an answer off its schema."""

import itertools
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.nova import running_server

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
# These connect to the address in the request, which must never be a made-up one.
DIALLING = ("canvas_connection_test", "canvas_tables")
CHECKS = [
    schemathesis.checks.not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    """A server of its own, as the requests are an administrator's, and the names of things that it has."""
    with running_server(tmp_path_factory.mktemp("fuzzed")) as server:
        server.client.call(
            "pipelines_create", body={"name": "known", "ownerGroup": "data", "sql": "SELECT 1"}
        )
        run_id = server.client.call("pipelines_run_trigger", {"namespace": "nova", "name": "known"})["runId"]
        for statement in ("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 1 AS a"):
            server.client.query(statement)
        server.client.call("governance_create_project", body={"name": "known", "ownerGroup": "data"})
        known = {
            "project": "known",
            "branch": "main",
            "namespace": "nova",
            "name": "known",
            "run_id": run_id,
            "task_id": "run",
        }
        yield server, known | {"group": "data", "ns": "s", "tbl": "t", "column": "a", "catalog": "warehouse"}


def turn(operation):
    """Deletions come late. Made-up addresses are saved last of all, so that nothing ever dials one."""
    name = operation.definition.raw["operationId"]
    if name.startswith("connections_") or name == "attribute_provider_put":
        return 2 + (operation.method.upper() == "DELETE") + 2 * name.startswith("attribute")
    return int(operation.method.upper() == "DELETE")


def test_every_operation(fuzzed, subtests):
    server, known = fuzzed
    schema = schemathesis.openapi.from_url(f"{server.url}/api/openapi.json")
    headers = {"Authorization": f"Bearer {(server.path / 'admin.token').read_text()}"}
    operations = [result.ok() for result in schema.get_all_operations()]
    # schemathesis leaves out the route of the document itself.
    assert len(operations) == len(server.client.operations) - 1
    for operation in sorted(operations, key=turn):
        if operation.definition.raw["operationId"] in DIALLING:
            continue
        # Every other request names what exists, so that it gets past the 404.
        turns = itertools.cycle([known, {}])

        @given(
            st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])
        )
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        def check(case):
            names = next(turns)  # noqa: B023
            case.path_parameters.update({key: names[key] for key in case.path_parameters.keys() & names})
            if names and isinstance(case.body, dict) and "ownerGroup" in case.body:
                case.body["ownerGroup"] = "data"
            case.call_and_validate(headers=headers, checks=CHECKS)

        with subtests.test(operation.label):
            check()
