"""RunPipeline, GetRun, ListRuns and SignalRun, where the moment of each step matters."""

import threading
from datetime import timedelta

import pytest

from airflow_nova.control.route_runs.statuses import STOPPING_TIME
from airflow_nova.control.store import now
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.names import TableName
from airflow_nova.resources.run_request import RunScope
from airflow_nova.runtime.lineage.loads import load_steps
from tests.support.nova import wait_for
from tests.support.stage import ADMIN, START, load, refusal, table

HOURLY = {"cron": "0 * * * *"}
FIRE = START + timedelta(minutes=30)


def word(status):
    return status.removeprefix("RUN_STATUS_").lower()


def milliseconds(moment):
    return str(int(moment.timestamp() * 1000))


def start(stage, pipeline, **keys):
    return [edge.run for edge in stage.rpc.pipeline.run(pipeline_id=pipeline, **keys).edge_runs]


def status_of(stage, run):
    return word(stage.rpc.run.get(run_id=run.id).snapshot.run.status)


def tables_of(stage, run):
    resources = stage.rpc.run.get(run_id=run.id).snapshot.resources
    return {each.resource_name: (word(each.status), int(each.records)) for each in resources}


def signal(stage, run, name):
    return stage.rpc.run.signal(run_id=run.id, signal=f"RUN_SIGNAL_{name.upper()}")


def listed(stage, **keys):
    return stage.rpc.run.list(**keys).runs


def test_a_token_gives_the_same_runs_again_and_no_token_gives_new_ones(stage):
    pipeline, other = stage.save(load("b"), load("a")), stage.save(name="other")
    edges = stage.rpc.pipeline.run(pipeline_id=pipeline, client_token="t").edge_runs
    assert [(edge.pipeline_edge_key, word(edge.run.status)) for edge in edges] == [
        ("route/a.from/a.to", "requested"),
        ("route/b.from/b.to", "requested"),
    ]
    stage.airflow.last.play(name="a").play(name="b")
    stage.save(load("c"))
    again = start(stage, pipeline, client_token="t")
    assert [(run.id, word(run.status)) for run in again] == [(edge.run.id, "completed") for edge in edges]
    more = [*start(stage, other, client_token="t"), *start(stage, pipeline), *start(stage, pipeline)]
    assert len({run.id for run in again + more}) == 5 and len(stage.airflow.runs) == 4


def test_what_cannot_run_is_refused(stage):
    pipeline, run = stage.save(options={}), stage.rpc.pipeline.run
    continuous = {"execution_mode": "EXECUTION_MODE_CONTINUOUS"}
    assert refusal(run) == refusal(run, pipeline_id=pipeline, options=continuous) == "invalid_argument"
    assert refusal(run, pipeline_id="none") == "not_found"
    assert (
        refusal(run, pipeline_id=stage.rpc.pipeline.create(name="bare").pipeline.id) == "failed_precondition"
    )
    start(stage, pipeline, options={"batch_max_rows": 10, "fetch_size": 5})
    assert refusal(run, pipeline_id=pipeline) == "failed_precondition"
    stage.airflow.last.play()
    stage.services.edits.delete(ADMIN, "shop")
    assert refusal(run, pipeline_id=pipeline) == "failed_precondition"


def test_a_cdc_route_has_one_active_run_whichever_face_starts_it(stage):
    pipeline = stage.save(load(replication="cdc"))
    [first] = start(stage, pipeline, client_token="t")
    assert start(stage, pipeline, client_token="t") == [first]
    signal(stage, first, "pause")
    assert refusal(start, stage, pipeline) == "failed_precondition"
    with pytest.raises(ConflictError, match="resume or cancel"):
        stage.services.runs.starts.start(ADMIN, "shop", None, {})
    signal(stage, first, "resume")
    stage.airflow.last.play(table("users"), table("orders", error="no"))
    start(stage, pipeline)
    assert refusal(signal, stage, first, "resume") == "failed_precondition"


def test_a_runs_workers_merge_resources_and_replace_the_rest(stage):
    workers = {"resources": {"limits": {"cpu": "1", "memory": "1Gi"}}, "nodeSelector": {"a": "1", "b": "2"}}
    pipeline = stage.save(workers=workers)
    start(
        stage,
        pipeline,
        worker_configuration={"resources": {"limits": {"cpu": "4"}}, "node_selector": {"c": "3"}},
    )
    merged = stage.airflow.last.facts.scope.workers
    assert (merged.resources.limits, merged.node_selector) == ({"cpu": "4", "memory": "1Gi"}, {"c": "3"})
    too_much = {"resources": {"requests": {"cpu": "2"}}}
    assert refusal(start, stage, pipeline, worker_configuration=too_much) == "invalid_argument"


def test_tables_are_shown_live_and_a_resumed_partial_run_redoes_only_the_failed(stage):
    [run] = start(stage, stage.save(load(tables=("users", "Orders", "items"))))
    staged = stage.airflow.last
    assert staged.begin() == []
    staged.report(table("users"), reading={"warehouse.load.orders": 500})
    live = stage.rpc.run.get(run_id=run.id).snapshot
    assert (word(live.run.status), live.run.records, live.run.ended_at) == ("running", "503", None)
    assert tables_of(stage, run) == {
        "users": ("completed", 3),
        "Orders": ("running", 500),
        "items": ("requested", 0),
    }

    failed = table("orders", error="row 2 is bad").model_copy(update={"source": "Orders"})
    staged.finish(table("users"), failed, table("items", 1))
    partial = stage.rpc.run.get(run_id=run.id).snapshot
    assert (word(partial.run.status), partial.run.records, partial.run.bytes) == ("partial", "4", "40")
    assert {each.resource_name: each.error for each in partial.resources if each.error} == {
        "Orders": "row 2 is bad"
    }
    assert partial.run.error and int(partial.at_seq) > int(live.at_seq)

    signal(stage, run, "resume")
    assert (status_of(stage, run), tables_of(stage, run)["Orders"]) == ("requested", ("requested", 0))
    assert [each.source for each in staged.begin()] == ["users", "items"]


def test_a_killed_attempt_fails_and_the_next_keeps_what_had_landed(stage):
    [run] = start(stage, stage.save())
    staged = stage.airflow.last
    staged.begin()
    staged.report(table("users"), reading={"warehouse.load.orders": 500})
    staged.next_attempt("load", "up_for_retry")
    assert staged.begin() == [table("users")]
    staged.next_attempt("load", "up_for_retry")
    assert staged.begin() == [table("users")]
    staged.set_task("load", "failed")
    assert (status_of(stage, run), tables_of(stage, run)["orders"]) == ("failed", ("failed", 0))
    assert "killed" in listed(stage)[0].error


@pytest.mark.parametrize(
    ("ending", "event"), [("failed", "FAIL"), ("retried", "FAIL"), ("result", "COMPLETE")]
)
def test_a_table_that_landed_has_its_lineage_once_however_the_attempt_ends(stage, ending, event):
    ingest = Ingest.model_validate(load()["ingest"])
    steps = load_steps(ingest, "users", TableName("warehouse", "load", "users"), [("Id", "id")], True)
    start(stage, stage.save())
    staged = stage.airflow.last
    staged.begin()
    staged.report(table("users"), lineage=steps)
    staged.report(reading={"warehouse.load.orders": 500})
    stage.tick()
    assert stage.query("SELECT * FROM lineage_runs") == []
    if ending == "result":
        staged.finish(table("users"), lineage=steps)
    elif ending == "retried":
        staged.next_attempt("load", "up_for_retry")
        staged.play(table("orders"))
    else:
        staged.set_task("load", "failed")
    stage.tick()
    assert stage.query("SELECT event_type FROM lineage_runs") == [(event,)]
    assert stage.query("SELECT input_namespace, output_name, columns FROM lineage_edges") == [
        ("connection://data/shop", "users", '[["Id", "id"]]')
    ]
    assert stage.query("SELECT * FROM attempts WHERE lineage IS NOT NULL") == []


def reach(stage, run, status):
    staged = stage.airflow.last
    if status == "running":
        staged.begin()
        staged.report(has_ended=True)
    elif status in ("paused", "canceled"):
        signal(stage, run, {"paused": "pause", "canceled": "cancel"}[status])
    elif status != "requested":
        tables = [table("users")] if status == "partial" else []
        staged.play(*tables, error=None if status == "completed" else "no")


@pytest.mark.parametrize(
    ("name", "after", "allowed"),
    [
        ("pause", "paused", {"requested", "running", "paused"}),
        ("resume", "requested", {"paused", "partial", "requested"}),
        ("cancel", "canceled", {"requested", "running", "paused", "partial", "canceled"}),
    ],
)
def test_each_signal_from_each_status(stage, name, after, allowed):
    pipeline = stage.save(schedule=HOURLY)
    assert refusal(signal, stage, listed(stage)[0], name) == "failed_precondition"
    for before in ("requested", "running", "paused", "partial", "canceled", "failed", "completed"):
        [run] = start(stage, pipeline)
        reach(stage, run, before)
        if before in allowed:
            signal(stage, run, name)
        else:
            assert refusal(signal, stage, run, name) == "failed_precondition"
        assert status_of(stage, run) == (after if before in allowed else before)


def test_a_signal_needs_a_run_and_a_known_name_and_another_group_finds_no_run(stage):
    [run] = start(stage, pipeline := stage.save())
    send, stranger = stage.rpc.run.signal, stage.rpc_of("bob")
    assert refusal(send, run_id=run.id) == refusal(send, signal="RUN_SIGNAL_PAUSE") == "invalid_argument"
    assert refusal(signal, stage, run, "stop") == refusal(stage.rpc.run.get) == "invalid_argument"
    assert {
        refusal(stranger.run.get, run_id=run.id),
        refusal(stranger.run.signal, run_id=run.id, signal="RUN_SIGNAL_CANCEL"),
        refusal(stranger.run.list, pipeline_id=pipeline),
        refusal(stranger.pipeline.run, pipeline_id=pipeline),
    } == {"not_found"}
    assert (
        stranger.run.list().runs == stranger.run.list(pipeline_version_id=run.pipeline_version_id).runs == []
    )


@pytest.mark.parametrize("worker_is_dead", [False, True])
def test_a_signal_returns_once_the_worker_has_stopped(stage, worker_is_dead):
    [run] = start(stage, stage.save())
    staged = stage.airflow.last
    staged.begin()
    pausing = threading.Thread(target=signal, args=(stage, run, "pause"))
    pausing.start()
    wait_for(lambda: staged.facts.has_ended)
    assert status_of(stage, run) == "running" and pausing.is_alive()
    if worker_is_dead:
        stage.clock.shift(STOPPING_TIME)
    else:
        staged.report(table("users"), has_ended=True)
    pausing.join()
    assert status_of(stage, run) == "paused"
    assert tables_of(stage, run)["users"] == (("paused", 0) if worker_is_dead else ("completed", 3))


def test_a_resume_that_the_scheduler_overlooked_is_queued_again(stage):
    [run] = start(stage, stage.save())
    signal(stage, run, "pause")
    signal(stage, run, "resume")
    stage.airflow.last.change(state="failed", ended_at=now())
    stage.tick()
    assert (stage.airflow.last.facts.state, status_of(stage, run)) == ("queued", "requested")


def test_runs_that_airflow_or_their_pipeline_no_longer_has_are_canceled(stage):
    pipeline = stage.save(schedule=HOURLY)
    [deleted], [queued] = start(stage, pipeline), start(stage, pipeline)
    stage.airflow.discard(*next(iter(stage.airflow.runs)))
    stage.tick()
    assert (status_of(stage, deleted), status_of(stage, queued)) == ("canceled", "requested")
    stage.services.edits.delete(ADMIN, "shop")
    assert [word(run.status) for run in listed(stage) if run.id != queued.id] == ["canceled"]
    assert status_of(stage, queued) == "canceled"


def test_a_paused_run_is_canceled_with_its_pipeline(stage):
    pipeline = stage.save()
    [run] = start(stage, pipeline)
    signal(stage, run, "pause")
    stage.tick()
    stage.rpc.pipeline.delete(id=pipeline)
    assert [word(each.status) for each in listed(stage)] == [status_of(stage, run)] == ["canceled"]


def test_listings_filter_sort_and_page(stage):
    pipeline, other = stage.save(), stage.save(name="other")
    runs = []
    for each in (pipeline, other, pipeline):
        runs += start(stage, each)
        stage.airflow.last.play()
        stage.tick(10)
    stage.save(load(), load("second"))
    stage.airflow.add_run("shop", conf=RunScope(tasks=["second"]).conf({}))
    [waiting] = listed(stage, status=["RUN_STATUS_REQUESTED", "RUN_STATUS_PAUSED"])
    runs.append(waiting)

    def found(**keys):
        return [[run.id for run in runs].index(run.id) for run in listed(stage, **keys)]

    assert found() == [3, 2, 1, 0]
    assert found(pipeline_id=pipeline) == [3, 2, 0]
    assert found(pipeline_version_id=runs[0].pipeline_version_id) == [2, 0]
    assert found(since_ms=milliseconds(START + timedelta(0, 10))) == [2, 1]
    assert found(until_ms=milliseconds(START + timedelta(0, 10))) == [0]
    assert found(since_ms=str(-(2**63)), until_ms=str(2**63 - 1)) == [2, 1, 0]
    assert (found(search="THE"), found(search="%")) == ([1], [])
    assert found(sorting={"sort_by": "SORT_BY_CREATED_AT", "sort_order": "SORT_ORDER_ASC"}) == [0, 1, 2, 3]
    assert refusal(found, sorting={"sort_by": "SORT_BY_NAME"}) == "invalid_argument"
    page = stage.rpc.run.list(pagination={"page_size": 3}).pagination
    assert page.total == 4 and found(pagination={"page_size": 3, "cursor": page.next_cursor}) == [0]


def test_the_scheduled_run_follows_edits_and_keeps_its_id_when_it_fires(stage):
    pipeline = stage.save(schedule=HOURLY)
    [first] = listed(stage)
    assert (word(first.status), first.scheduled_at, first.started_at) == (
        "scheduled",
        milliseconds(FIRE),
        None,
    )
    stage.save(load(tables=["users"]), schedule=HOURLY)
    [planned] = listed(stage)
    assert planned.id == first.id and planned.pipeline_version_id != first.pipeline_version_id

    def pipeline_now():
        return stage.rpc.pipeline.get(id=pipeline, include_last_run=True, include_schedule=True).pipeline

    assert (pipeline_now().last_run, pipeline_now().schedule.last_fired_at) == (None, None)
    stage.tick(30 * 60)
    stage.airflow.add_run("shop", fire=FIRE)
    following, fired = listed(stage)
    assert (fired.id, word(fired.status), fired.scheduled_at) == (first.id, "requested", milliseconds(FIRE))
    assert following.scheduled_at == milliseconds(FIRE + timedelta(hours=1))
    assert (pipeline_now().last_run.id, pipeline_now().schedule.last_fired_at) == (
        first.id,
        milliseconds(FIRE),
    )

    stage.tick(2 * 3600 + 1)
    assert listed(stage)[0].scheduled_at == milliseconds(FIRE + timedelta(hours=3))
    stage.save(schedule=HOURLY | {"enabled": False})
    assert [run.id for run in listed(stage)] == [first.id]


@pytest.mark.parametrize(
    ("overlap", "earlier", "fires"),
    [
        ("skip", "running", False),
        ("skip", "paused", False),
        ("skip", "requested", False),
        ("skip", "partial", True),
        ("skip", "completed", True),
        ("allow", "running", True),
    ],
)
def test_skip_drops_a_fire_only_while_a_scheduled_run_is_going(stage, overlap, earlier, fires):
    pipeline = stage.save(schedule=HOURLY | {"overlap": overlap})
    start(stage, pipeline)
    stage.tick(30 * 60)
    stage.airflow.add_run("shop", fire=FIRE)
    reach(stage, listed(stage)[1], earlier)
    stage.clock.shift(3600)
    planned = listed(stage)[0]
    second = stage.airflow.add_run("shop", fire=now())
    stage.tick()
    stage.tick()
    runs = listed(stage)
    assert (planned.id in [run.id for run in runs], len(runs)) == (fires, 3 + fires)
    assert (second in stage.airflow.runs.values()) == fires
    assert runs[0].scheduled_at == milliseconds(now() + timedelta(hours=1))
    assert stage.services.runs.routes.last_fires([pipeline]) == {pipeline: now() if fires else FIRE}


def test_a_fire_that_airflow_made_late_is_judged_by_its_own_time(stage):
    stage.save(schedule=HOURLY | {"overlap": "skip"})
    stage.tick(30 * 60)
    first = stage.airflow.add_run("shop", fire=FIRE)
    first.begin()
    stage.clock.shift(3700)
    first.finish()
    with pytest.raises(ConflictError, match="skipped"):
        stage.airflow.add_run("shop", fire=FIRE + timedelta(hours=1)).begin()


def test_reload_is_for_tables_that_the_pipeline_loads(stage):
    def trigger(name, *tables):
        stage.services.runs.starts.start(ADMIN, name, None, {}, reload=tables)
        return stage.airflow.last.facts.scope.reload

    stage.save(load(tables=["InvoiceLine"]))
    stage.save(load("all", tables="*"), name="every")
    stage.save({"name": "run", "sql": "SELECT 1"}, name="plain")
    spellings = ["InvoiceLine", "invoice_line", "warehouse.load.invoice_line"]
    assert (trigger("shop", *spellings), trigger("every", "any"), trigger("plain")) == (
        spellings,
        ["any"],
        None,
    )
    for name, wanted, message in (
        ("shop", "invoice", "did you mean"),
        ("plain", "a", "no load"),
        ("every", "\0", "name"),
    ):
        with pytest.raises(ConfigError, match=message):
            trigger(name, wanted)
