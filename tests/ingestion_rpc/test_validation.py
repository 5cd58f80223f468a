"""ValidatePipeline, and the same checks in a bundle's plan."""

import socket

import pytest

from airflow_nova.control import graph_validation
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.ingest import TableOptions
from airflow_nova.runtime.requirements import Modes, requirements
from tests.ingestion_rpc.support import edge, graph, login, node, refused
from tests.support.servers import free_port

TABLES = """
CREATE TABLE orders (id int PRIMARY KEY, made timestamp NOT NULL, updated_at timestamp NOT NULL);
CREATE TABLE items (id int PRIMARY KEY, made timestamp NOT NULL);
CREATE TABLE events (what text);
CREATE VIEW recent AS SELECT id FROM orders
"""


@pytest.fixture(scope="module")
def shop(postgres_server):
    database = postgres_server.create_database()
    database.execute(TABLES)
    return database


def cursor(resource, field="updated_at", **more):
    return [{"resource": resource, "field": field, **more}]


def faults(answer):
    return [[error.field for error in check.errors] for check in answer.edges]


def needs(check, kind):
    found = (need for each in check.resources for need in each.requirements)
    return {need.resource: need for need in found if need.kind == f"REQUIREMENT_KIND_{kind}"}


def test_standard_edges_default_to_full_upserts_and_keyless_tables_to_appends(local, shop):
    answer = local.ann.pipeline.validate(
        graph=graph(local.ann.source("postgres", **login(shop)), local.ann.sink())
    )
    [check] = answer.edges
    assert answer.valid and check.replication == "REPLICATION_MODE_STANDARD"
    assert (check.effective_read_mode, check.effective_write_mode) == ("READ_MODE_FULL", "WRITE_MODE_UPSERT")
    assert check.supported_write_modes == ["WRITE_MODE_APPEND", "WRITE_MODE_REPLACE", "WRITE_MODE_UPSERT"]
    keys = needs(check, "PRIMARY_KEY")
    assert {name: (need.satisfied, need.blocking) for name, need in keys.items()} == {
        "orders": (True, False),
        "items": (True, False),
        "events": (False, False),
    }
    assert "appended" in keys["events"].message and keys["orders"].candidates[0].value == "id"
    reads = {each.resource: len(each.supported_read_modes) for each in check.resources}
    assert reads == {"orders": 2, "items": 2, "events": 1}


def test_a_cursor_is_satisfied_when_configured_and_blocks_when_none_is_recommended(local, shop):
    ends = local.ann.source("postgres", **login(shop)), local.ann.sink()

    def checked(*edges):
        answer = local.ann.pipeline.validate(graph=graph(*ends, *edges))
        return answer.valid, needs(answer.edges[0], "CURSOR_COLUMN")

    valid, found = checked(edge(read="incremental"))
    assert not valid and not any(need.satisfied for need in found.values())
    assert {name for name, need in found.items() if need.blocking} == {"items", "events"}
    assert found["orders"].candidate_status == "CANDIDATE_STATUS_ENUMERATED"
    ranked = [(each.value, each.rank, each.recommended) for each in found["orders"].candidates]
    assert ranked == [("updated_at", 1, True), ("made", 2, False), ("id", 3, False)]
    valid, found = checked(edge(read="incremental", cursors=cursor("items", "made")), edge("events"))
    assert valid and {name: need.satisfied for name, need in found.items()} == {
        "orders": False,
        "items": True,
    }
    assert not checked(edge("orders", "incremental", cursors=cursor("orders", "absent")))[0]


def test_cdc_edges_have_no_read_mode_and_default_to_append(local, shop):
    ends = local.ann.source("postgres", replication="cdc", **login(shop)), local.ann.sink()
    answer = local.ann.pipeline.validate(graph=graph(*ends, edge("orders")))
    [check] = answer.edges
    assert answer.valid and check.replication == "REPLICATION_MODE_CDC"
    assert (check.effective_read_mode, check.effective_write_mode) == (None, "WRITE_MODE_APPEND")
    assert check.supported_write_modes == ["WRITE_MODE_APPEND", "WRITE_MODE_MERGE"]
    merged = local.ann.pipeline.validate(graph=graph(*ends, edge(write="merge")))
    assert not merged.valid and needs(merged.edges[0], "PRIMARY_KEY")["events"].blocking
    for wrong, field in (
        (edge("orders", "full"), "read_mode"),
        (edge("orders", write="upsert"), "write_mode"),
        (edge("orders", write="replace"), "write_mode"),
        (edge("orders", cursors=cursor("orders")), "cursors"),
    ):
        assert faults(local.ann.pipeline.validate(graph=graph(*ends, wrong))) == [[field]]


def test_a_keyless_log_can_be_appended_if_it_has_whole_rows(local, postgres):
    postgres.execute(
        "CREATE TABLE bare (a int); CREATE TABLE whole (a int); ALTER TABLE whole REPLICA IDENTITY FULL"
    )
    ends = local.ann.source("postgres", replication="cdc", **login(postgres)), local.ann.sink()
    for write, blocked in (("append", {"bare"}), ("merge", {"bare", "whole"})):
        [check] = local.ann.pipeline.validate(graph=graph(*ends, edge(write=write))).edges
        assert {name for name, need in needs(check, "PRIMARY_KEY").items() if need.blocking} == blocked


def test_the_keyless_fallback_needs_a_sink_that_appends():
    keyless = [SourceColumn("what", "text", "string", is_nullable=True, is_key=False)]
    for writes, blocking in ((["upsert"], True), (["upsert", "append"], False)):
        [need] = requirements("events", keyless, TableOptions(), Modes("upsert", False, writes))
        assert need.blocking == blocking


def test_each_fault_of_an_edge_names_its_field(local):
    ends = local.ann.source(), local.ann.sink("iceberg")
    for edges, expected in (
        ([edge("users", write="append"), edge("orders")], [[], ["write_mode"]]),
        ([edge("users", write="upsert"), edge("orders", "incremental")], [[], []]),
        ([edge(read="incremental", write="replace")], [["write_mode"]]),
        ([edge(write="merge")], [["write_mode"]]),
        ([edge(write="delete")], [["write_mode"]]),
        ([edge(read="cdc")], [["read_mode"]]),
        ([edge("absent")], [["resource"]]),
        ([edge("users"), edge("users")], [[], ["resource"]]),
        ([edge("users"), edge("orders", destination_resource="Users")], [[], ["destination_resource"]]),
        ([edge(), edge("orders", destination_resource="users")], [[], ["destination_resource"]]),
        ([edge(destination_resource="all")], [["destination_resource"]]),
        ([edge(selector="users")], [["selector"]]),
        ([edge(cursors=cursor("users"))], [["cursors"]]),
        ([edge("orders", "incremental", cursors=cursor("users"))], [["cursors"]]),
        ([edge(read="incremental", cursors=cursor("users") * 2)], [["cursors"]]),
        ([edge(read="incremental", cursors=cursor("users", ""))], [["cursors"]]),
        ([edge(read="incremental", cursors=cursor("absent"))], [["cursors"]]),
        ([edge(read="incremental", cursors=cursor("users", lookback_seconds="-1"))], [["cursors"]]),
        ([edge(from_node="out", to_node="in")], [["from_node", "to_node"]]),
    ):
        answer = local.ann.pipeline.validate(graph=graph(*ends, *edges))
        assert (faults(answer), answer.valid) == (expected, not any(expected)), edges


def test_faults_of_the_graph_come_in_the_answer(local):
    source, sink = local.ann.source(), local.ann.sink()

    def errors(wrong, **more):
        answer = local.ann.pipeline.validate(graph=wrong, **more)
        assert not answer.valid
        return [error.field for error in answer.errors], faults(answer)

    assert errors({}) == (["edges"], [])
    assert errors(graph(source, sink, edge(to_node="gone"))) == (["edges[0].to_node"], [["to_node"]])
    assert errors(graph(local.bob.source(), sink)) == (["nodes[0].connection_id"], [["from_node"]])
    assert errors(graph(source, source.model_copy(update={"kind": sink.kind})))[1] == [["to_node"]]
    assert errors(graph(source, sink, reading={"rows": -1}))[0] == ["nodes[0].config.rows"]
    assert errors(graph(source, local.ann.sink("iceberg"), writing={"namespace": "A b"}))[0] == [
        "nodes[1].config.namespace"
    ]
    assert errors(graph(source, sink), execution_mode="EXECUTION_MODE_CONTINUOUS")[0] == ["execution_mode"]
    twice = {
        "nodes": [node("in", source), node("in", source) | {"secret_refs": {"a": "b"}}],
        "edges": [edge()],
    }
    assert errors(twice)[0][:3] == ["nodes[0].id", "nodes[1].id", "nodes[1].secret_refs"]


def test_a_node_may_not_set_what_belongs_to_its_connection(local, shop):
    ends = local.ann.source("postgres", **login(shop)), local.ann.sink()
    [error] = local.ann.pipeline.validate(graph=graph(*ends, reading={"database_name": "x"})).errors
    assert (error.field, "belongs to the connection" in error.message) == (
        "nodes[0].config.database_name",
        True,
    )
    assert local.ann.pipeline.validate(
        graph=graph(*ends, reading={"schema": "public", "page_size": 5.0})
    ).valid


def test_the_sink_must_take_the_mode_and_the_lake_needs_a_grant(local):
    bucket = local.ann.sink("s3", bucket="b", access_key_id="k", secret_access_key="s")
    [check] = local.ann.pipeline.validate(graph=graph(local.ann.source(), bucket)).edges
    assert check.supported_write_modes == ["WRITE_MODE_APPEND", "WRITE_MODE_REPLACE"]
    assert "cannot upsert" in check.errors[0].message
    assert faults(
        local.bob.pipeline.validate(graph=graph(local.bob.source(), local.bob.sink("iceberg")))
    ) == [["to_node"]]


def test_two_sources_may_not_write_one_table(local):
    nodes = [
        node("in", local.ann.source()),
        node("other", local.ann.source()),
        node("out", local.ann.sink("iceberg")),
    ]
    answer = local.ann.pipeline.validate(
        graph={"nodes": nodes, "edges": [edge(), edge("users", from_node="other")]}
    )
    assert faults(answer) == [[], ["destination_resource"]]


def test_an_unreachable_source_is_an_edges_error(local):
    source = local.ann.source("postgres", host="127.0.0.1", port=free_port(), username="u")
    answer = local.ann.pipeline.validate(graph=graph(source, local.ann.sink(), edge(read="incremental")))
    assert faults(answer) == [["from_node"]] and not answer.valid
    statuses = [need.candidate_status for need in answer.edges[0].requirements]
    assert statuses == ["CANDIDATE_STATUS_UNAVAILABLE"] * 2


def test_validation_has_a_time_limit(local, monkeypatch):
    assert graph_validation.SECONDS == 30
    monkeypatch.setattr(graph_validation, "SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent, refused("deadline_exceeded", "validation"):
        source = local.ann.source("postgres", host="127.0.0.1", port=silent.getsockname()[1], username="u")
        local.ann.pipeline.validate(graph=graph(source, local.ann.sink()))


def test_a_bundles_plan_meets_the_same_requirements(local, shop):
    local.ann.source("postgres", "shop", **login(shop))
    tables = {"orders": {"read": "incremental"}, "items": {"read": "incremental"}, "events": {}}
    ingest = {"from": {"connection": "shop"}, "to": {"schema": "x"}, "write": "upsert", "tables": tables}
    orders, items, events = local.rest(
        "ann", "POST /bundles/preview-load", 200, {"ownerGroup": "sales", "ingest": ingest}
    )
    assert orders["error"] is None and "updated_at" in orders["notes"][0]
    assert "set `cursor`" in items["error"] and "appended" in events["notes"][0]
