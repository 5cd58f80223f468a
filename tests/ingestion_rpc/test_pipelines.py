"""Pipelines, their versions, worker settings and schedules, through both APIs."""

import sys
from datetime import UTC, datetime

import pytest
import time_machine
from filament.core.api_error import ApiError
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.dag_factory.pods import executor_config
from airflow_nova.resources.graph import RouteKey
from airflow_nova.resources.graph_routes import task_name
from airflow_nova.resources.pipeline import PipelineHeader
from airflow_nova.resources.task import Task
from airflow_nova.resources.titles import free_name, schema_name
from airflow_nova.resources.workers import WorkerSettings
from tests.ingestion_rpc.support import edge, graph, login, node, refused

WORKERS = {
    "resources": {"requests": {"cpu": "500m"}, "limits": {"cpu": "2", "memory": "4Gi"}},
    "node_selector": {"pool": "loads"},
    "tolerations": [{"key": "loads", "operator": "Exists", "effect": "NoSchedule"}],
}
NIGHTLY = {"cron": "0 3 * * *", "timezone": "Europe/Berlin", "is_enabled": True}


def test_a_pipeline_has_no_graph_and_no_dag_until_its_first_version(local):
    pipeline = local.ann.new_pipeline(name="Shop → Lake", description="d")
    assert (pipeline.name, pipeline.description, pipeline.current_version) == ("Shop → Lake", "d", None)
    with refused("not_found", "no version yet"):
        local.ann.pipeline.version.get(pipeline_id=pipeline.id)
    local.services.publisher.reconcile()
    seen = local.rest("sam", "GET /pipelines/nova/shop-lake")
    assert (seen["title"], seen["tasks"], seen["state"], local.published()) == (
        pipeline.name,
        [],
        "not-loaded",
        {},
    )
    local.ann.save(pipeline, local.ann.sample_graph())
    assert local.rest("sam", "GET /pipelines/nova/shop-lake")["tasks"] == [
        {"name": "in__out", "kind": "ingest"}
    ]
    assert list(local.published()) == ["shop-lake"]


def test_an_invalid_graph_writes_nothing(local):
    pipeline = local.ann.new_pipeline(local.ann.sample_graph())
    wrong = local.ann.sample_graph(edge(write="merge"))
    before = local.rest.execute("SELECT * FROM pipelines, versions"), local.published()
    with refused("invalid_argument", "edges[0].write_mode"):
        local.ann.save(pipeline, wrong)
    assert (local.rest.execute("SELECT * FROM pipelines, versions"), local.published()) == before


def test_a_refusal_tells_of_each_fault_once(local):
    wrong = local.ann.sample_graph(edge("users"), edge("orders", to_node="gone"), reading={"rows": -1})
    with pytest.raises(ApiError) as raised:
        local.ann.new_pipeline(wrong)
    assert [raised.value.body["message"].count(place) for place in ("config.rows", "to_node")] == [1, 1]


def test_a_version_makes_its_defaults_explicit(local):
    ends = local.ann.source(name="2024 Sales (EU)"), local.ann.sink("iceberg")
    pipeline = local.ann.new_pipeline()
    saved = local.ann.save(pipeline, graph(*ends)).graph
    assert (saved.edges[0].read_mode, saved.edges[0].write_mode) == ("READ_MODE_FULL", "WRITE_MODE_UPSERT")
    assert saved.nodes[1].config == {"namespace": "_2024_sales_eu"}
    sink = local.stored(pipeline).tasks[0].ingest.sink
    assert (sink.connection, sink.catalog, sink.schema_name) == (None, "warehouse", "_2024_sales_eu")
    assert local.ann.save(pipeline, saved).graph == saved
    assert local.ann.save(pipeline, graph(*ends, writing={"namespace": "mine"})).graph.nodes[1].config == {
        "namespace": "mine"
    }


def test_cdc_edges_stay_without_a_read_mode(local, postgres):
    postgres.execute("CREATE TABLE orders (id int PRIMARY KEY)")
    source = local.ann.source(
        "postgres", "shop", replication="cdc", manage_publication=False, publication="mine", **login(postgres)
    )
    pipeline = local.ann.new_pipeline(
        graph(source, local.ann.sink("postgres", **login(postgres)), reading={"snapshot_mode": "none"})
    )
    [saved] = local.ann.pipeline.version.get(pipeline_id=pipeline.id).version.graph.edges
    load = local.stored(pipeline).tasks[0].ingest
    assert (saved.read_mode, load.write, load.is_cdc, load.source.snapshot) == (None, "append", True, "none")
    assert (load.sink.schema_name, load.sink.schema_changes) == ("shop", "add")
    assert local.services.connections.resolve("sales", "shop").defaults == {"publication": "mine"}


def test_each_route_is_one_load(local):
    bucket = local.ann.sink("s3", bucket="b", access_key_id="k", secret_access_key="s", compression="gzip")
    nodes = [node("in", local.ann.source(), rows=5.0), node("out", local.ann.sink()), node("files", bucket)]
    cursors = [{"resource": "users", "field": "id", "lookback_seconds": "9"}]
    edges = [
        edge("orders", destination_resource="Sales"),
        edge(read="incremental", cursors=cursors),
        edge("users", write="replace", to_node="files"),
    ]
    printed, filed = local.stored(local.ann.new_pipeline({"nodes": nodes, "edges": edges})).tasks
    assert printed.ingest.model_dump(exclude_defaults=True, include={"write", "tables"}) == {
        "write": "upsert",
        "tables": {
            "*": {"read": "incremental"},
            "users": {"read": "incremental", "cursor": "id", "lookbackSeconds": 9},
            "orders": {"read": "full", "name": "sales"},
        },
    }
    assert (filed.name, list(filed.ingest.tables), filed.ingest.source.config) == (
        "in__files",
        ["users"],
        {"rows": 5},
    )
    assert filed.ingest.sink.config == {"file_format": "ndjson"}


def test_versions_are_kept_and_listed_newest_first(local):
    pipeline, versions = local.ann.new_pipeline(), local.ann.pipeline.version
    first, second = (
        local.ann.save(pipeline, local.ann.sample_graph(edge(name))) for name in ("users", "orders")
    )
    assert (first.version, second.version) == ("1", "2") and first.id != second.id
    assert versions.get(pipeline_id=pipeline.id, version="1").version == first
    assert versions.get(pipeline_id=pipeline.id, version="0").version == second
    assert versions.list(pipeline_id=pipeline.id).versions == [second, first]
    with refused("invalid_argument"):
        versions.list(pipeline_id=pipeline.id, sorting={"sort_by": "SORT_BY_NAME"})


def test_pipelines_are_lean_unless_asked(local):
    pipeline = local.ann.new_pipeline(local.ann.sample_graph(), schedule=NIGHTLY)
    [lean] = local.ann.pipeline.list().pipelines
    assert (lean.versions, lean.schedule, lean.last_run, lean.current_version.version) == (
        None,
        None,
        None,
        "1",
    )
    includes = {"include_versions": True, "include_schedule": True, "include_last_run": True}
    full = local.ann.pipeline.get(id=pipeline.id, **includes).pipeline
    assert (full.versions, full.schedule.config.cron, full.last_run) == (
        [lean.current_version],
        "0 3 * * *",
        None,
    )
    assert local.ann.pipeline.list(**includes).pipelines == [full]


def test_updates_make_no_version_and_renaming_changes_no_dag(local):
    pipeline = local.ann.new_pipeline(local.ann.sample_graph(), name="old", description="kept")
    before, update = local.published(), local.ann.pipeline.update
    assert update(pipeline_id=pipeline.id, name="New").pipeline.description == "kept"
    assert local.published() == before
    changed = update(pipeline_id=pipeline.id, description="", worker_configuration=WORKERS).pipeline
    assert (changed.name, changed.description, changed.current_version.version) == ("New", "", "1")
    assert changed.worker_configuration.tolerations[0].effect == "NoSchedule"
    assert local.published()["old"].pipeline.workers.resources.limits == {"cpu": "2", "memory": "4Gi"}
    assert update(pipeline_id=pipeline.id, worker_configuration={}).pipeline.worker_configuration is None


def test_worker_settings_are_checked(local):
    for wrong in (
        {"resources": {"limits": {"gpu": "1"}}},
        {"resources": {"limits": {"cpu": "lots"}}},
        {"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "1G"}}},
        {"node_selector": {"a b": "c"}},
        {"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]},
    ):
        with refused("invalid_argument", "workerConfiguration"):
            local.ann.new_pipeline(worker_configuration=wrong)


def test_worker_settings_become_a_pod_override_where_there_can_be_pods(monkeypatch):
    workers = WorkerSettings.model_validate(WORKERS)
    spec = executor_config(workers)["pod_override"].spec
    [container] = spec.containers
    assert (container.name, container.resources.requests) == ("base", {"cpu": "500m"})
    assert (spec.node_selector, spec.tolerations[0].operator) == ({"pool": "loads"}, "Exists")
    monkeypatch.setitem(sys.modules, "kubernetes.client", None)
    assert executor_config(workers) == {}


def test_deletion_is_soft(local):
    sample = local.ann.sample_graph()
    pipeline = local.ann.new_pipeline(sample, name="gone", schedule=NIGHTLY)
    local.sam.pipeline.delete(id=pipeline.id)
    assert (local.ann.pipeline.list().pipelines, local.published()) == ([], {})
    [kept] = local.ann.pipeline.list(include_deleted=True, include_schedule=True).pipelines
    assert (kept.deleted_by_user_id, kept.schedule, kept.current_version.version) == ("sam", None, "1")
    with refused("failed_precondition"):
        local.ann.save(pipeline, sample)
    with refused("failed_precondition"):
        local.ann.pipeline.schedule.update(pipeline_id=pipeline.id, schedule=NIGHTLY)
    assert local.stored(local.ann.new_pipeline(name="gone")).name.startswith("gone-")


def test_a_pipeline_has_at_most_one_schedule(local):
    pipeline, schedules = (
        local.ann.new_pipeline(local.ann.sample_graph(), name="p"),
        local.ann.pipeline.schedule,
    )
    with refused("not_found"):
        schedules.update(pipeline_id=pipeline.id, schedule=NIGHTLY)
    with time_machine.travel(datetime(2030, 7, 1, tzinfo=UTC)):
        made = schedules.create(pipeline_id=pipeline.id, schedule=NIGHTLY).schedule
    assert int(made.next_fire_at) == datetime(2030, 7, 1, 1, tzinfo=UTC).timestamp() * 1000
    assert (made.config.overlap_policy, made.last_fired_at) == ("PIPELINE_SCHEDULE_OVERLAP_POLICY_SKIP", None)
    assert local.published()["p"].pipeline.schedule.overlap == "skip"
    with refused("already_exists"):
        schedules.create(pipeline_id=pipeline.id, schedule=NIGHTLY)
    config = {"cron": "* * * * 7", "overlap_policy": "PIPELINE_SCHEDULE_OVERLAP_POLICY_ALLOW"}
    paused = schedules.update(pipeline_id=pipeline.id, schedule=config).schedule
    assert (paused.id, paused.next_fire_at, paused.config.timezone) == (made.id, None, "UTC")
    assert paused.config.overlap_policy == config["overlap_policy"] and not paused.config.is_enabled
    assert local.published()["p"].version == 1


def test_bad_schedules_are_refused(local):
    for wrong in ("0 3 * *", "@daily", "0 3 * * mon", "60 * * * *", "0 0 30 2 *"):
        with refused("invalid_argument", "cron"):
            local.ann.new_pipeline(schedule={"cron": wrong})
    with refused("invalid_argument", "timezone"):
        local.ann.new_pipeline(schedule=NIGHTLY | {"timezone": "Mars/Olympus"})
    assert local.ann.pipeline.list().pipelines == []


def test_a_new_version_takes_over_the_scheduled_run(local):
    pipeline = local.ann.new_pipeline(local.ann.sample_graph(), schedule=NIGHTLY)
    second = local.ann.save(pipeline, local.ann.sample_graph())
    [run] = local.ann.run.list(pipeline_id=pipeline.id).runs
    assert (run.status, run.pipeline_version_id) == ("RUN_STATUS_SCHEDULED", second.id)


def test_groups_do_not_see_each_others_pipelines(local):
    sample = local.bob.sample_graph()
    pipeline, theirs = local.ann.new_pipeline(local.ann.sample_graph()), local.bob.pipeline
    assert theirs.list(include_deleted=True).pipelines == []
    for attempt, request in (
        (theirs.get, {"id": pipeline.id}),
        (theirs.delete, {"id": pipeline.id}),
        *(
            (each, {"pipeline_id": pipeline.id})
            for each in (theirs.update, theirs.version.get, theirs.version.list)
        ),
        (theirs.version.create, {"pipeline_id": pipeline.id, "graph": sample}),
        (theirs.schedule.create, {"pipeline_id": pipeline.id, "schedule": NIGHTLY}),
        (theirs.schedule.update, {"pipeline_id": pipeline.id, "schedule": NIGHTLY}),
    ):
        with refused("not_found", "no such pipeline"):
            attempt(**request)
    with refused("invalid_argument", "has no connection"):
        local.ann.save(pipeline, sample)
    with refused("permission_denied"):
        local.client("bob", headers={"Nova-Owner-Group": "sales"}).new_pipeline()
    assert local.admin.pipeline.get(id=pipeline.id).pipeline.id == pipeline.id


def deploy(local, overlap="skip", ingest=(), **users):
    load = {"from": {"connection": "demo"}, "to": {"schema": "bronze"}, "tables": {"users": users}}
    load.update(ingest)
    pipeline = {
        "name": "deployed",
        "ownerGroup": "sales",
        "tasks": [{"name": "load", "ingest": load}],
        "schedule": {"cron": "0 3 * * *", "overlap": overlap},
        "notify": [{"webhook": {"url": "http://127.0.0.1/hook"}}],
        "workers": {"nodeSelector": {"pool": "loads"}},
    }
    scope = {"bundle": "demo", "target": "prod", "mode": "production", "ownerGroup": "sales"}
    assert local.rest("ann", "POST /bundles/deploy", 200, scope | {"pipelines": [pipeline]})["refusals"] == []
    return local.ann.pipeline.list().pipelines[0]


def test_a_bundles_load_is_shown_as_a_graph_that_can_be_saved(local):
    source = local.ann.source(name="demo")
    pipeline = deploy(local, read="incremental", cursor="id")
    shown, before = pipeline.current_version.graph, local.stored(pipeline).tasks[0].ingest
    assert [(each.id, each.connection_id) for each in shown.nodes] == [
        ("load.from", source.id),
        ("load.to", ""),
    ]
    local.ann.save(pipeline, shown)
    assert local.stored(pipeline).tasks[0].ingest == before.model_copy(update={"write": "upsert"})


def test_a_bundles_schedule_whose_fires_wait_has_no_policy_until_it_is_given_one(local):
    local.ann.source(name="demo")
    pipeline = deploy(local, overlap="allow")
    shown = local.ann.pipeline.get(id=pipeline.id, include_schedule=True).pipeline.schedule.config

    def updated(policy):
        config = shown.model_copy(update={"is_enabled": False, "overlap_policy": policy})
        schedule = local.ann.pipeline.schedule.update(pipeline_id=pipeline.id, schedule=config).schedule
        assert schedule.config == config
        return local.stored(pipeline).schedule.overlap, local.stored(pipeline).options.concurrency

    assert shown.overlap_policy is None
    assert updated(None) == ("allow", "Forbid")
    assert updated("PIPELINE_SCHEDULE_OVERLAP_POLICY_SKIP") == ("skip", "Forbid")
    assert updated("PIPELINE_SCHEDULE_OVERLAP_POLICY_ALLOW") == ("allow", "Allow")


def test_retries_are_off_until_the_rest_api_sets_them_and_a_new_version_keeps_them(local):
    pipeline = local.ann.new_pipeline(local.ann.sample_graph(), name="p")
    assert local.stored(pipeline).options.retries == 0
    document = local.rest("ann", "GET /pipelines/nova/p/spec")["document"]
    document["options"]["retries"] = 2
    local.rest("ann", "PUT /pipelines/nova/p", 200, document)
    assert local.ann.save(pipeline, local.ann.sample_graph()).version == "2"
    assert local.published()["p"].pipeline.options.retries == 2


def test_a_graph_does_not_replace_what_it_cannot_show(local):
    local.ann.source(name="demo")
    for key, load in {
        "exclude": {"exclude": ["email"]},
        "lookbackSeconds": {"read": "incremental", "lookbackSeconds": 3600},
        "schemaChanges": {"ingest": {"to": {"schema": "bronze", "schemaChanges": "strict"}}},
        "fanOut": {"ingest": {"fanOut": 4}},
    }.items():
        pipeline = deploy(local, **load)
        with refused("failed_precondition", f"`{key}`"):
            local.ann.save(pipeline, pipeline.current_version.graph)


def test_neither_api_loses_what_it_does_not_show(local):
    local.ann.source(name="demo")
    pipeline, path = deploy(local), "/pipelines/nova/deployed"
    before = local.stored(pipeline)
    local.ann.pipeline.update(pipeline_id=pipeline.id, name="Renamed")
    local.rest("ann", f"PUT {path}", 200, local.rest("ann", f"GET {path}/spec")["document"])
    assert local.stored(pipeline) == local.published()["deployed"].pipeline == before
    assert before.notify and before.workers and before.schedule.overlap == "skip"
    saved = local.ann.save(pipeline, local.ann.sample_graph())
    local.rest("ann", f"PUT {path}", 200, local.rest("ann", f"GET {path}/spec")["document"])
    assert local.ann.pipeline.version.get(pipeline_id=pipeline.id).version == saved


@pytest.mark.parametrize(
    ("title", "schema"),
    [("My DB", "my_db"), ("--a__b--", "a_b"), ("9 lives", "_9_lives"), ("x" * 99, "x" * 63)],
)
def test_schemas_are_named_after_connections(title, schema):
    assert schema_name(title) == schema


@given(st.text(min_size=1), st.booleans())
def test_any_title_gives_a_pipelines_name(title, is_taken):
    PipelineHeader(name=free_name(title, "0123abcd", lambda _: is_taken), owner_group="g")


@given(
    st.sets(st.tuples(*[st.text("a_-. é", min_size=1, max_size=4) | st.text(min_size=1)] * 2), max_size=30)
)
def test_routes_get_tasks_of_their_own(pairs):
    routes = [RouteKey(*pair) for pair in pairs if "/" not in "".join(pair)]
    assert len({Task(name=task_name(route), sql="").name for route in routes}) == len(routes)
