"""How an event travels: attempts, backoff, the guard, and what stays secret."""

import json
import socket
import sqlite3
from contextlib import closing
from datetime import timedelta
from email.utils import format_datetime

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from airflow_nova.control.store import Store, now
from airflow_nova.control.store.database import MIGRATIONS
from airflow_nova.errors import UnavailableError
from airflow_nova.providers import egress
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.webhook import Post
from tests.support.nova import wait_for
from tests.support.receiver import ALLOWED_HOST, running_receiver
from tests.support.stage import load, table

SLACK_URL = "https://hooks.slack.com/services/T0/B0/unguessable"


def complete_a_run(stage, *receivers):
    stage.save(notify=[{"webhook": {"url": each.url}, "when": ["completed"]} for each in receivers])
    stage.airflow.add_run("shop").play(table("users"))


def waiting(stage):
    return len(stage.query("SELECT * FROM deliveries"))


def test_a_receiver_that_fails_five_times_around_a_restart_gets_the_event_under_one_id(stage, receiver):
    receiver.answers = [500, 0, 408, 425, 429]
    complete_a_run(stage, receiver)
    stage.tick()
    for attempts, pause in enumerate((2, 4, 8, 16, 32), 1):
        if attempts == 3:
            stage.restart()
        stage.tick(pause - 1)
        assert len(receiver.posts) == attempts
        stage.tick(1)
    stage.tick(3600)
    assert len(receiver.posts) == 6 and waiting(stage) == 0
    assert {post.headers["X-Filament-Delivery-ID"] for post in receiver.posts} == {
        receiver.posts[0].body["delivery_id"]
    }
    assert len({post.headers["X-Filament-Attempt-ID"] for post in receiver.posts}) == 6
    assert all(post.body == receiver.posts[0].body for post in receiver.posts)


def test_after_ten_attempts_an_event_is_given_up_and_the_run_is_unharmed(stage, receiver, caplog):
    receiver.answers = [503] * 20
    complete_a_run(stage, receiver)
    for _ in range(12):
        stage.tick(300)
    assert len(receiver.posts) == 10 and waiting(stage) == 0 and "given up" in caplog.text
    assert [run.status for run in stage.rpc.run.list().runs] == ["RUN_STATUS_COMPLETED"]


@pytest.mark.parametrize("status", [301, 307, 400, 404])
def test_other_answers_are_final_and_no_redirect_is_followed(stage, receiver, status):
    receiver.answers = [(status, {"Location": receiver.url + "/elsewhere"})]
    complete_a_run(stage, receiver)
    stage.tick()
    stage.tick(300)
    assert [post.path for post in receiver.posts] == ["/hook"]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_all_of_a_receivers_events(stage, receiver, as_date):
    value = format_datetime(now() + timedelta(seconds=90), usegmt=True) if as_date else "90"
    receiver.answers = [(429, {"Retry-After": value})]
    complete_a_run(stage, receiver)
    stage.airflow.add_run("shop").play()
    for seconds, posts in ((0, 1), (89, 1), (1, 3)):
        stage.tick(seconds)
        assert len(receiver.posts) == posts


def test_a_slow_receiver_holds_up_no_other_and_is_not_posted_to_twice(stage, receiver):
    with running_receiver() as slow:
        slow.may_answer.clear()
        complete_a_run(stage, slow, receiver)
        stage.services.runs.watch()
        lanes = stage.services.outbox.deliver()
        wait_for(lambda: slow.posts and waiting(stage) == 1)
        assert receiver.types == ["completed"]
        stage.restart()
        assert stage.services.outbox.deliver() == []
        slow.may_answer.set()
        for lane in lanes:
            lane.join()
    assert len(slow.posts) == 1 and waiting(stage) == 0


def test_an_attempt_has_a_time_limit(receiver):
    receiver.may_answer.clear()
    with pytest.raises(UnavailableError, match="TimeoutError"):
        Post(receiver.url, {}, {}, 0.05, EgressGuard([ALLOWED_HOST])).send()


def test_the_guard_refuses_a_loopback_receiver_until_it_is_allowed(stage, caplog):
    with running_receiver("127.0.0.1") as local:
        stage.restart(egress_allow=())
        complete_a_run(stage, local)
        stage.tick()
        assert local.posts == [] and "egress_allow" in caplog.text
        stage.restart(egress_allow=("127.0.0.1",))
        stage.tick(2)
        assert local.types == ["completed"]


def test_the_address_that_was_checked_is_the_one_connected_to(receiver, monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def only_addresses(host, *rest, **keys):
        asked.append(host)
        return resolve(host, *rest, **keys | {"flags": socket.AI_NUMERICHOST})

    monkeypatch.setattr(egress, "look_up", lambda name: [ALLOWED_HOST])
    monkeypatch.setattr(socket, "getaddrinfo", only_addresses)
    place = f"hooks.invalid:{receiver.server_port}"
    assert Post(f"http://{place}/in?a=1", {}, {}, 5, EgressGuard([ALLOWED_HOST])).send().status == 204
    assert (receiver.posts[0].headers["Host"], receiver.posts[0].path) == (place, "/in?a=1")
    assert set(asked) <= {ALLOWED_HOST}


def test_a_connection_gives_the_address_and_headers_and_none_is_logged_or_stored(stage, receiver, caplog):
    caplog.set_level("DEBUG")
    headers = json.dumps({"X-Api-Key": "key-in-header"})
    stage.connect("hook", url=receiver.url + "/key-in-path", token="key-in-token", headers=headers)
    stage.save(notify=[{"webhook": {"connection": "hook"}, "when": ["completed"]}])
    receiver.answers = [0, 500]
    stage.airflow.add_run("shop").play()
    stage.tick()
    kept = stage.query("SELECT * FROM deliveries") + stage.query("SELECT * FROM notifiers")
    stage.tick(2)
    stage.tick(4)
    post = receiver.posts[2]
    assert (post.path, post.headers["X-Api-Key"]) == ("/hook/key-in-path", "key-in-header")
    assert post.headers["Authorization"] == "Bearer key-in-token"
    assert "status 500" in caplog.text and "key-in" not in caplog.text + str(kept)


def test_events_of_a_notifier_that_was_removed_are_dropped(stage, receiver):
    receiver.answers = [500]
    complete_a_run(stage, receiver)
    stage.tick()
    stage.save()
    stage.tick(2)
    assert len(receiver.posts) == 1 and waiting(stage) == 0


def texts(post):
    [attachment] = post.body["attachments"]
    blocks = attachment["blocks"]
    return [
        part for block in blocks for part in block.get("fields") or block.get("elements") or [block["text"]]
    ]


def test_slack_gets_a_coloured_message_with_the_outcome_the_run_and_its_counts(stage, slack):
    stage.connect("oncall", url=SLACK_URL)
    stage.save(notify=[{"slack": {"connection": "oncall"}, "when": ["completed", "failed", "paused"]}])
    done = stage.airflow.add_run("shop").play(table("users", 1200))
    stage.tick()
    stage.airflow.add_run("shop").play(error="no")
    stage.tick()
    stage.airflow.add_run("shop")
    [requested] = stage.rpc.run.list(status=["RUN_STATUS_REQUESTED"]).runs
    stage.rpc.run.signal(run_id=requested.id, signal="RUN_SIGNAL_PAUSE")
    stage.tick()
    assert [(post.url, post.headers) for post in slack] == [(SLACK_URL, {})] * 3
    assert len({post.body["attachments"][0]["color"] for post in slack}) == 3
    assert [part["text"] for part in texts(slack[0])] == [
        "shop completed",
        f"Run: {done.run_id}",
        "Time: 2030-01-01T00:30:00.000Z",
        "Records: 1,200",
        "Bytes: 12,000",
    ]
    assert texts(slack[2])[-1]["text"] == "Committed: no"


def test_names_stay_text_in_slack(stage, slack):
    stage.connect("oncall", url=SLACK_URL)
    stage.save(load(tables="*"), notify=[{"slack": {"connection": "oncall"}}])
    stage.airflow.add_run("shop", "<!channel>").play(table("<https://x.example|*a*> & b", error="no"))
    stage.tick()
    *plain, link = texts(slack[0])
    assert {part["type"] for part in plain} == {"plain_text"} and "<" not in str(plain)
    assert plain[-1]["text"].endswith("&lt;https://x.example|*a*&gt; &amp; b")
    assert link["text"] == "<https://airflow.example/shop/&lt;!channel&gt;/load|Open the log>"


def test_a_slack_connection_with_another_address_is_not_posted_to(stage, slack, caplog):
    stage.connect("oncall", url="https://elsewhere.example/services/unguessable")
    stage.save(notify=[{"slack": {"connection": "oncall"}}])
    stage.airflow.add_run("shop").play(error="no")
    stage.tick()
    assert slack == [] and "the connection oncall" in caplog.text and "unguessable" not in caplog.text


def test_lineage_events_that_waited_before_the_upgrade_still_wait(tmp_path):
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with create_engine(f"sqlite:///{tmp_path}/store.db").begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        connection.exec_driver_sql(
            "INSERT INTO lineage_runs (id, job, origin_id, event_type, event_time, failed_posts, steps) "
            "VALUES (?, 'query', 'q', 'COMPLETE', '2025-01-01 00:00:00.000000', ?, '[]')",
            [("posted", None), ("new", 0), ("failing", 3)],
        )
    Store(tmp_path / "store.db")
    with closing(sqlite3.connect(tmp_path / "store.db")) as store:
        deliveries = store.execute("SELECT id, channel, attempts FROM deliveries ORDER BY number").fetchall()
        assert deliveries == [("new", "lineage", 0), ("failing", "lineage", 3)]
        assert store.execute("SELECT count(*) FROM lineage_runs").fetchone() == (3,)
