"""Connect's conventions, and input that no client should send."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.nova_views.ingestion_rpc import SERVICE_PATH
from airflow_nova.nova_views.ingestion_rpc.registry import RPCS, Call
from tests.ingestion_rpc.support import SINK, SOURCE, refused


def test_all_29_calls_need_a_token(local):
    assert len(RPCS) == 29
    for name in RPCS:
        response = local.post(name, {}, person="stranger")
        assert (response.status_code, response.json()["code"]) == (401, "unauthenticated")


def test_snake_case_nulls_and_unknown_fields_go_in_and_int64_comes_out_as_text(local):
    body = {"name": "p", "description": None, "colour": 1, "execution_mode": "EXECUTION_MODE_UNSPECIFIED"}
    body["worker_configuration"] = {"node_selector": {"my_pool": "a"}}
    pipeline = local.post("CreatePipeline", body).json()["pipeline"]
    assert pipeline["workerConfiguration"]["nodeSelector"] == {"my_pool": "a"}
    assert pipeline["createdAt"].isdigit() and len(pipeline["createdAt"]) == 13
    assert pipeline["executionMode"] == "EXECUTION_MODE_BOUNDED"
    for version in (7, "7"):
        response = local.post("GetPipelineVersion", {"pipelineId": pipeline["id"], "version": version})
        assert response.json() == {"code": "not_found", "message": "no such version"}
    assert local.post("DeletePipeline", {"id": pipeline["id"]}).text == "{}"


@pytest.mark.parametrize(
    ("name", "content", "status", "code"),
    [
        ("TailRun", "{}", 501, "unimplemented"),
        ("ListPipelines", "{", 400, "invalid_argument"),
        ("ListPipelines", "[]", 400, "invalid_argument"),
        ("ListPipelines", '{"search": "\\ud800"}', 400, "invalid_argument"),
        ("CreatePipeline", '{"name": "a", "description": "\\u0000"}', 400, "invalid_argument"),
        ("ValidateConfig", '{"config": {"rows": 1e999}}', 400, "invalid_argument"),
        ("ValidateConfig", '{"config": ' + '{"a":' * 5000, 400, "invalid_argument"),
        ("GetPipelineVersion", '{"version": "99999999999999999999"}', 400, "invalid_argument"),
        ("ListConnectors", '{"kind": "CONNECTOR_KIND_BOTH"}', 400, "invalid_argument"),
        ("GetPipeline", "{}", 400, "invalid_argument"),
        ("ListPipelines", " " * 3_000_000, 413, "resource_exhausted"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests(local, name, content, status, code):
    response = local.post(name, content=content)
    assert (response.status_code, response.json()["code"]) == (status, code)


def test_only_posts_of_json(local):
    assert local.post("ListPipelines", {}, headers={"Content-Type": "text/plain"}).status_code == 415
    assert local.http.get(SERVICE_PATH + "ListPipelines").status_code == 405


def test_listings_page_search_and_sort(local):
    names = [f"Load {number:02}" for number in range(27)]
    ids = [local.ann.new_pipeline(name=name).id for name in names]

    def listed(**request):
        answer = local.ann.pipeline.list(**request)
        return [pipeline.name for pipeline in answer.pipelines], answer.pagination

    assert [pipeline.id for pipeline in local.ann.pipeline.list().pipelines] == sorted(ids)
    by_name = {"sort_by": "SORT_BY_NAME", "sort_order": "SORT_ORDER_ASC"}
    first, pages = listed(pagination={}, sorting=by_name)
    assert (first, pages.total, pages.previous_cursor) == (names[:25], 27, None)
    second, pages = listed(pagination={"cursor": pages.next_cursor}, sorting=by_name)
    assert (second, pages.next_cursor) == (names[25:], None)
    assert listed(pagination={"cursor": pages.previous_cursor}, sorting=by_name)[0] == first
    assert listed(search="AD 2", sorting={"sort_by": "SORT_BY_CREATED_AT"})[0] == names[:19:-1]
    for request in (
        {"search": "é" * 129},
        {"pagination": {"cursor": "?"}},
        {"pagination": {"page_size": -1}},
    ):
        with refused("invalid_argument"):
            listed(**request)


def test_what_is_created_belongs_to_the_callers_only_group_or_the_one_named():
    def call(*groups, header=None):
        return Call(Caller("a", "a", "A", frozenset(groups), is_admin=True), None, header)

    assert call("hr").group == call("hr", "sales", header="hr").group == "hr"
    with pytest.raises(ConfigError, match="Nova-Owner-Group: hr, sales"):
        _ = call("hr", "sales").group
    for outsider in (call(), call("sales", header="hr")):
        with pytest.raises(ForbiddenError):
            _ = outsider.group


_ODD = st.sampled_from(
    [
        None,
        "",
        " ",
        "*",
        "a.b",
        "/",
        "é" * 300,
        "${run.date}",
        -1,
        2**70,
        1.5,
        True,
        [],
        {},
        [{}],
        {"": {"": 1}},
    ]
)


def _places(value, path=()):
    yield path
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield from _places(child, (*path, key))


def test_no_input_gives_a_500(local):
    source, lake = local.ann.source(), local.ann.sink("iceberg")
    spare, pipeline = local.ann.source(), local.ann.new_pipeline()
    cursors = [{"resource": "users", "field": "id", "lookbackSeconds": 1}]
    edge = {
        "fromNode": "a",
        "toNode": "b",
        "resource": "users",
        "destinationResource": "people",
        "cursors": cursors,
    }
    graph = {
        "nodes": [
            {"id": "a", "kind": SOURCE, "connectionId": source.id, "config": {"rows": 1}, "secretRefs": {}},
            {
                "id": "b",
                "kind": SINK,
                "connectionId": lake.id,
                "config": {"namespace": "x", "nova_catalog": "warehouse"},
            },
        ],
        "edges": [edge | {"readMode": "READ_MODE_INCREMENTAL", "writeMode": "WRITE_MODE_APPEND"}],
    }
    schedule = {"cron": "0 3 * * *", "timezone": "UTC", "isEnabled": True}
    workers = {
        "resources": {"limits": {"cpu": "1"}},
        "nodeSelector": {"a": "b"},
        "tolerations": [{"key": "a"}],
    }
    catalog = {"uri": "u", "properties": {"s3.region": "r"}, "auth": {"type": "bearer", "token": "t"}}
    requests = {
        "ValidatePipeline": {"graph": graph},
        "CreatePipelineVersion": {"pipelineId": pipeline.id, "graph": graph},
        "CreatePipeline": {
            "name": "n",
            "description": "d",
            "schedule": schedule,
            "workerConfiguration": workers,
        },
        "UpdatePipeline": {"pipelineId": pipeline.id, "name": "n", "description": "d"},
        "CreatePipelineSchedule": {"pipelineId": pipeline.id, "schedule": schedule},
        "ListPipelineVersions": {
            "pipelineId": pipeline.id,
            "search": "",
            "pagination": {"pageSize": 1, "cursor": ""},
        },
        "ValidateConfig": {
            "kind": SINK,
            "connector": "iceberg",
            "config": {"catalog": catalog},
            "connectionId": "",
        },
        "CreateConnection": {
            "kind": SOURCE,
            "name": "n",
            "connector": "sample",
            "config": {"rows": 1},
            "secretRefs": {"a": ""},
        },
        "UpdateConnection": {
            "connection": {"id": spare.id, "version": 1, "name": "n", "config": {"rows": "x"}}
        },
        "GetResourceColumns": {"connector": "sample", "config": {"rows": 1}, "resources": ["users"]},
    }
    spots = [(name, path) for name, body in requests.items() for path in _places(body) if path]

    @settings(max_examples=300, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(spots), _ODD)
    def check(spot, odd):
        name, (*parents, last) = spot
        body = inner = json.loads(json.dumps(requests[name]))
        for key in parents:
            inner = inner[key]
        inner[last] = odd
        assert local.post(name, body).status_code < 500

    check()
