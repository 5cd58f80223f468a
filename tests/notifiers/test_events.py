"""Which events a pipeline's `notify` hears of, and what they say."""

import json
from datetime import timedelta

import pytest

from airflow_nova.control.store import now
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.resources.notify import Notify
from airflow_nova.resources.problems import validated
from airflow_nova.resources.run_request import RunScope
from tests.support.stage import ADMIN, START, load, table

SUM = {"name": "sum", "sql": "SELECT 1 AS n", "into": {"table": "warehouse.gold.sums"}}
HOURLY = {"cron": "0 * * * *"}
FIRE = START + timedelta(minutes=30)


def hook(receiver, *when, **keys):
    return [{"webhook": {"url": receiver.url}, "when": when, **keys}]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({}, "exactly one of"),
        ({"slack": {"url": "https://hooks.slack.com/services/hunter2"}}, "unknown key"),
        ({"webhook": {"url": "https://a.example", "headers": {"a": "hunter2"}}}, "unknown key"),
        ({"webhook": {"url": "https://a.example", "connection": "c"}}, "either"),
        ({"webhook": {"url": "https://me:hunter2@a.example"}}, "no user"),
        ({"slack": {"connection": "c"}, "when": ["late"]}, "needs `lateAfter`"),
        ({"slack": {"connection": "c"}, "lateAfter": "2h"}, "needs `late`"),
        ({"slack": {"connection": "c"}, "when": ["late"], "lateAfter": "2"}, "such as 90s"),
        ({"slack": {"connection": "c"}, "when": []}, "at least one"),
    ],
)
def test_a_bad_entry_is_refused_without_quoting_a_secret(entry, message):
    with pytest.raises(ConfigError, match=message) as caught:
        validated(Notify, entry)
    assert "hunter2" not in str(caught.value)


def test_the_connection_must_be_one_that_the_group_may_use(stage):
    with pytest.raises(NotFoundError, match="no connection oncall"):
        stage.save(notify=[{"slack": {"connection": "oncall"}}])


def test_a_whole_run_is_told_once_with_the_counts_of_all_its_tasks(stage, receiver):
    stage.save(load(), load("other"), SUM, notify=hook(receiver, "started", "completed"))
    run = stage.airflow.add_run("shop")
    for name in ("load", "other", "sum"):
        run.play(table(name), name=name)
        stage.tick(1)
    assert receiver.events == [
        {"type": "run.started", "run_id": run.run_id, "at": "2030-01-01T00:30:00.000Z"},
        {
            "type": "run.completed",
            "run_id": run.run_id,
            "at": "2030-01-01T00:30:02.000Z",
            "records": 9,
            "bytes": 90,
        },
    ]


def test_a_failure_names_the_task_the_table_and_the_log_and_no_value(stage, receiver):
    stage.save(load(), SUM, notify=hook(receiver, "failed"))
    first = stage.airflow.add_run("shop").play(table("users"), table("orders"))
    first.play(name="sum", error="cannot cast 'ann@example.com'")
    stage.tick()
    second = stage.airflow.add_run("shop").play(name="sum")
    second.play(table("users"), table("orders", error="row 3 holds 'ann@example.com'"))
    stage.tick()
    assert [(each["type"], each["task"], each["table"], each["log_url"]) for each in receiver.events] == [
        ("run.failed", "sum", "warehouse.gold.sums", f"https://airflow.example/shop/{first.run_id}/sum"),
        (
            "run.partial",
            "load",
            "warehouse.load.orders",
            f"https://airflow.example/shop/{second.run_id}/load",
        ),
    ]
    assert "ann@" not in json.dumps([post.body for post in receiver.posts])


def test_a_failure_that_will_be_retried_is_not_yet_a_failed_run(stage, receiver):
    stage.save(notify=hook(receiver, "started", "failed"))
    run = stage.airflow.add_run("shop").play(error="no", will_retry=True)
    stage.tick(300)
    assert receiver.types == ["started"]
    assert stage.rpc.run.list().runs[0].status == "RUN_STATUS_RUNNING"
    run.play(error="no")
    stage.tick()
    stage.tick(60)
    assert receiver.types == ["started", "failed"]


def test_a_run_that_times_out_names_the_task_and_the_table_at_work(stage, receiver):
    stage.save(load(), SUM, notify=hook(receiver, "failed"))
    run = stage.airflow.add_run("shop")
    run.begin()
    run.report(table("users"), reading={"warehouse.load.orders": 5})
    for name in ("load", "sum"):
        run.set_task(name, "skipped")
    run.change(state="failed", ended_at=now())
    stage.tick()
    assert [(each["task"], each["tables"]) for each in receiver.events] == [
        ("load", ["warehouse.load.orders"])
    ]


def test_what_happened_while_the_server_was_down_is_sent_when_it_is_back(stage, receiver):
    stage.save(notify=hook(receiver, "failed"))
    stage.tick()
    run = stage.airflow.add_run("shop")
    run.set_task("load", "failed")
    run.settle()
    stage.clock.shift(3600)
    stage.restart()
    stage.tick()
    stage.tick(10)
    assert [(each["run_id"], each["at"]) for each in receiver.events] == [
        (run.run_id, "2030-01-01T00:30:00.000Z")
    ]


def test_a_notifier_hears_nothing_from_before_it_existed(stage, receiver):
    stage.save()
    stage.airflow.add_run("shop").play(error="no")
    stage.clock.shift(1)
    stage.save(notify=hook(receiver, "started", "failed"))
    stage.tick()
    assert receiver.posts == []


def test_a_retried_run_that_fails_again_is_told_again(stage, receiver):
    stage.save(notify=hook(receiver, "failed"))
    run = stage.airflow.add_run("shop").play(error="no")
    stage.tick()
    stage.airflow.run_again(ADMIN, "shop", run.run_id, ["load"], False)
    run.play(error="no")
    stage.tick()
    assert len({post.body["delivery_id"] for post in receiver.posts}) == 2


@pytest.fixture
def watched(stage, receiver):
    stage.save(schedule=HOURLY, notify=hook(receiver, "late", lateAfter="10m"))
    stage.tick(30 * 60)
    return stage


def test_a_run_that_never_started_is_late_once(watched, receiver):
    watched.tick(599)
    assert receiver.posts == []
    watched.tick(2)
    watched.airflow.add_run("shop", fire=FIRE).begin()
    watched.tick(60)
    [event] = receiver.events
    assert (event["type"], event["run_id"], event["due_at"]) == ("run.late", "", "2030-01-01T01:00:00.000Z")


def test_a_run_that_has_not_finished_is_late_and_one_that_has_is_not(watched, receiver):
    watched.airflow.add_run("shop", fire=FIRE).play()
    watched.tick(3600)
    slow = watched.airflow.add_run("shop", fire=now())
    slow.begin()
    watched.tick(601)
    assert [event["run_id"] for event in receiver.events] == [slow.run_id]


def test_of_the_fires_missed_in_an_outage_the_last_is_told(watched, receiver):
    watched.tick(24 * 3600 + 601)
    watched.tick(1)
    assert [event["due_at"] for event in receiver.events] == ["2030-01-02T01:00:00.000Z"]


def test_an_edit_neither_loses_nor_repeats_a_late_fire_and_disabling_ends_them(watched, receiver):
    for seconds in (300, 301, 1):
        watched.save(
            schedule=HOURLY, notify=hook(receiver, "late", lateAfter="10m"), description=str(seconds)
        )
        watched.tick(seconds)
    watched.save(schedule=HOURLY | {"enabled": False}, notify=hook(receiver, "late", lateAfter="10m"))
    watched.tick(7200)
    assert receiver.types == ["late"]


def test_a_run_by_hand_is_due_when_it_is_asked_for_and_a_backfill_is_never_late(stage, receiver):
    stage.save(notify=hook(receiver, "late", lateAfter="90s"))
    run = stage.airflow.add_run("shop")
    stage.airflow.add_run("shop", conf=RunScope(due=START - timedelta(7)).conf({}))
    for seconds, told in ((90, []), (1, [run.run_id]), (600, [run.run_id])):
        stage.tick(seconds)
        assert [event["run_id"] for event in receiver.events] == told
