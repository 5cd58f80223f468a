"""The four notifier RPCs, and what their notifiers are sent."""

import json

import pytest
from filament.core.api_error import ApiError
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.resources.notify import check_headers, check_slack_url, check_webhook_url
from airflow_nova.settings import Settings
from tests.support.stage import ADMIN, Stage, load, refusal, table

EVERY_EVENT = ("started", "completed", "failed", "partial", "canceled", "paused")
URL, KEY = "https://hooks.example/in", {"X-Api-Key": "hunter2"}
SLACK_URL = "https://hooks.slack.com/services/T0/B0/hunter2"
SLACK = "NOTIFICATION_TYPE_SLACK"


def settings_of(*events, **keys):
    return {
        "name": "ops",
        "notification_type": "NOTIFICATION_TYPE_WEBHOOK",
        "is_enabled": True,
        "events": [f"NOTIFIER_EVENT_RUN_{event.upper()}" for event in events or ["completed"]],
        "config": {"url": URL},
    } | keys


class Notifiers:
    def __init__(self, stage):
        self.stage, self.pipeline = stage, stage.save()
        self.rpc = stage.rpc.pipeline.notifier

    def create(self, *events, **keys):
        return self.rpc.create(pipeline_id=self.pipeline, notifier=settings_of(*events, **keys)).notifier

    def update(self, notifier, *events, **keys):
        settings = settings_of(*events, **keys)
        return self.rpc.update(pipeline_id=self.pipeline, notifier_id=notifier.id, notifier=settings).notifier

    def delete(self, notifier):
        self.rpc.delete(pipeline_id=self.pipeline, notifier_id=notifier.id)

    def list(self):
        return self.rpc.list(pipeline_id=self.pipeline).notifiers

    def secrets_kept(self):
        return len(self.stage.query("SELECT * FROM notifiers WHERE secret IS NOT NULL"))

    def key_sent(self, receiver):
        self.stage.airflow.add_run("shop").play()
        self.stage.tick()
        return receiver.posts.pop().headers["X-Api-Key"]


@pytest.fixture
def notifiers(stage):
    return Notifiers(stage)


def test_a_pipeline_has_several_notifiers_and_disabled_ones_are_listed_but_silent(stage, notifiers, receiver):
    made = [
        notifiers.create(config={"url": f"{receiver.url}/{n}"}, is_enabled=n > 0 or None) for n in range(3)
    ]
    assert {each.id: each for each in notifiers.list()} == {each.id: each for each in made}
    assert (made[0].is_enabled, made[0].created_by_user_id, made[0].config) == (
        False,
        "ann",
        {"url": f"{receiver.url}/0"},
    )
    assert receiver.posts == []
    stage.airflow.add_run("shop").play()
    stage.tick()
    assert sorted(post.path for post in receiver.posts) == ["/hook/1", "/hook/2"]


def test_the_body_and_headers_of_each_event(stage, notifiers, receiver):
    notifier = notifiers.create(*EVERY_EVENT, config={"url": receiver.url, "headers": KEY})
    [edge] = stage.rpc.pipeline.run(pipeline_id=notifiers.pipeline).edge_runs
    run, staged = edge.run, stage.airflow.last

    def signal(name):
        stage.rpc.run.signal(run_id=run.id, signal=f"RUN_SIGNAL_{name}")

    signal("PAUSE")
    signal("RESUME")
    staged.play(table("users"), table("orders", error="row 1 holds 'private'"))
    signal("RESUME")
    staged.begin()
    staged.report(has_ended=True)
    signal("PAUSE")
    signal("CANCEL")
    for outcome in ({"error": "private"}, {}):
        stage.airflow.add_run("shop").play(*([] if outcome else [table("users", 7)]), **outcome)
        stage.tick()

    assert receiver.types == [
        *("paused", "started", "partial", "started", "paused", "canceled"),
        *("started", "failed", "started", "completed"),
    ]
    first, at = receiver.posts[0], "2030-01-01T00:30:00.000Z"
    assert first.body == {
        "schema_version": "1",
        "notifier_id": notifier.id,
        "delivery_id": first.headers["X-Filament-Delivery-ID"],
        "pipeline_id": notifiers.pipeline,
        "pipeline_name": "shop",
        "pipeline_version_id": run.pipeline_version_id,
        "trigger_stream_sequence": "1",
        "event": {"type": "run.paused", "run_id": run.id, "at": at, "committed": False},
    }
    sent = [first.headers[name] for name in ("Content-Type", "X-Filament-Event-Type", "X-Api-Key")]
    assert sent == ["application/json", "run.paused", "hunter2"]
    assert receiver.events[4]["committed"] is True
    assert receiver.events[5] == {"type": "run.canceled", "run_id": run.id, "at": at}
    assert (receiver.events[-1]["records"], receiver.events[-1]["bytes"]) == (7, 70)
    assert "private" not in str(receiver.events)


def test_each_route_is_told_of_apart_unless_the_pipeline_has_other_tasks(stage, notifiers, receiver):
    notifiers.create(config={"url": receiver.url})
    stage.save(load(), load("other"))
    stage.airflow.add_run("shop").play().play(name="other")
    stage.tick()
    assert {event["run_id"] for event in receiver.events} == {run.id for run in stage.rpc.run.list().runs}
    stage.save(load(), {"name": "after", "sql": "SELECT 1"})
    whole = stage.airflow.add_run("shop").play().play(name="after")
    stage.tick()
    assert [event["run_id"] for event in receiver.events[2:]] == [whole.run_id]


@pytest.mark.parametrize("tables", [("users", "orders"), "*"])
def test_resources_are_exact_names_and_a_failure_concerns_those_that_did_not_land(
    stage, notifiers, receiver, tables
):
    stage.save(load(tables=tables))
    for name in ("users", "orders", "Users", "user", None):
        resources = [name] if name else []
        notifiers.create(
            "completed", "partial", config={"url": f"{receiver.url}/{name}"}, resources=resources
        )
    stage.airflow.add_run("shop").play(table("users"), table("orders"))
    stage.airflow.add_run("shop").play(table("users"), table("orders", error="no"))
    stage.tick()
    assert sorted(zip(receiver.types, (post.path[6:] for post in receiver.posts), strict=True)) == [
        *(("completed", name) for name in ("None", "orders", "users")),
        *(("partial", name) for name in ("None", "orders")),
    ]


def test_a_failure_before_any_table_reaches_a_notifier_of_one_table(stage, notifiers, receiver):
    stage.save(load(tables="*"))
    notifiers.create("failed", config={"url": receiver.url}, resources=["orders"])
    stage.airflow.add_run("shop").play(error="the database did not answer")
    stage.tick()
    assert receiver.types == ["failed"]


@pytest.mark.parametrize(
    "keys",
    [
        {"events": []},
        {"events": ["NOTIFIER_EVENT_UNSPECIFIED"]},
        {"events": ["*"]},
        {"notification_type": None},
        *(
            {"config": {"url": url}}
            for url in ("", "/in", "ftp://a.example", "https://", 5, "https://a.example:x")
        ),
        *({"config": {"url": url}} for url in ("https://me:hunter2@a.example", f"{URL}#part", f"{URL}\n")),
        *(
            {"config": {"url": URL, "headers": {name: "hunter2"}}}
            for name in ("content-TYPE", "X-Filament-A", "Host", "a b")
        ),
        *(
            {"config": {"url": URL, "headers": bad}}
            for bad in ({"A": 1}, {"A": "hunter2\r\nB: c"}, "hunter2", [])
        ),
        {"config": {"url": URL, "header": KEY}},
        {"secret_refs": {"url": "data/hook"}},
        {"notification_type": SLACK, "config": {}},
        {"notification_type": SLACK, "config": {"url": SLACK_URL, "headers": KEY}},
        *(
            {"notification_type": SLACK, "config": {"url": SLACK_URL.replace(*change)}}
            for change in (("https", "http"), (".com", ".com.example"), ("services", "api"), ("T0", ".."))
        ),
    ],
    ids=str,
)
def test_bad_settings_are_refused_without_quoting_them(shared_notifiers, keys):
    with pytest.raises(ApiError, match="invalid_argument") as caught:
        shared_notifiers.create(**keys)
    assert "hunter2" not in str(caught.value) and shared_notifiers.list() == []


@pytest.fixture(scope="module")
def shared_notifiers(tmp_path_factory):
    return Notifiers(Stage(Settings(tmp_path_factory.mktemp("home")), None))


@given(st.text() | st.text(":/@#[]. \\a1").map("https://{}".format))
def test_any_text_is_an_address_or_a_plain_refusal(text):
    for check in (check_webhook_url, check_slack_url, lambda value: check_headers({value: value})):
        try:
            check(text)
        except ValueError as error:
            assert type(error) is ValueError and "Invalid" not in str(error)


def test_headers_are_kept_replaced_and_removed_and_never_shown(stage, notifiers, receiver):
    made = notifiers.create(config={"url": receiver.url, "headers": KEY})
    assert made.config == {"url": receiver.url} and list(made.secret_refs) == ["headers"]
    stored = [stage.query(f"SELECT * FROM {name}") for name in ("notifiers", "audit")]
    assert "hunter2" not in str([made, notifiers.list(), stored])

    kept = notifiers.update(
        made, name="new", config={"url": f"{receiver.url}/2"}, secret_refs=made.secret_refs
    )
    assert (kept.name, kept.secret_refs, notifiers.key_sent(receiver)) == ("new", made.secret_refs, "hunter2")
    notifiers.update(
        made, config={"url": receiver.url, "headers": {"X-Api-Key": "b"}}, secret_refs=made.secret_refs
    )
    assert notifiers.key_sent(receiver) == "b"
    bare = notifiers.update(made, config={"url": receiver.url, "headers": {}}, secret_refs=made.secret_refs)
    assert (bare.secret_refs, notifiers.key_sent(receiver), notifiers.secrets_kept()) == ({}, None, 0)


def test_stored_headers_go_to_no_other_host_and_no_other_notifier(notifiers):
    made = notifiers.create(config={"url": URL, "headers": KEY})
    elsewhere = {"config": {"url": "https://elsewhere.example/in"}, "secret_refs": made.secret_refs}
    assert refusal(notifiers.update, made, **elsewhere) == "invalid_argument"
    assert refusal(notifiers.create, **elsewhere) == "failed_precondition"
    assert notifiers.list() == [made]


def test_a_reference_is_read_from_the_environment_under_the_groups_prefix(notifiers, receiver, monkeypatch):
    monkeypatch.setenv("NOVA_SECRET_DATA__HOOK", json.dumps(KEY))
    monkeypatch.setenv("NOVA_SECRET_HR__HOOK", json.dumps(KEY))
    monkeypatch.setenv("NOVA_SECRET_DATA__SLACK", SLACK_URL)
    made = notifiers.create(config={"url": receiver.url}, secret_refs={"headers": "data/hook"})
    assert (made.secret_refs, notifiers.key_sent(receiver)) == ({"headers": "data/hook"}, "hunter2")
    notifiers.delete(made)
    for reference, code in (
        ("hr/hook", "failed_precondition"),
        ("data/missing", "failed_precondition"),
        ("data/slack", "invalid_argument"),
    ):
        assert refusal(notifiers.create, secret_refs={"headers": reference}) == code
    slack = {"notification_type": SLACK, "config": {}, "is_enabled": False}
    assert notifiers.create(**slack, secret_refs={"url": "data/slack"}).secret_refs == {"url": "data/slack"}
    assert refusal(notifiers.create, **slack, secret_refs={"url": "data/hook"}) == "invalid_argument"


def test_a_webhook_without_headers_needs_no_secret_store(stage, notifiers, receiver):
    (stage.settings.home / "secret.key").write_text("broken")
    notifiers.create(config={"url": receiver.url})
    assert notifiers.key_sent(receiver) is None
    assert refusal(notifiers.create, config={"url": URL, "headers": KEY}) == "failed_precondition"


def test_a_slack_url_is_a_secret_that_is_kept_or_replaced(stage, notifiers, slack):
    made = notifiers.create(notification_type=SLACK, config={"url": SLACK_URL})
    assert made.config == {} and list(made.secret_refs) == ["url"]
    government = SLACK_URL.replace("slack", "slack-gov")
    for config in ({}, {"url": government}):
        changed = notifiers.update(made, notification_type=SLACK, config=config, secret_refs=made.secret_refs)
        stage.airflow.add_run("shop").play()
        stage.tick()
    assert [post.url for post in slack] == [SLACK_URL, government]
    assert "hunter2" not in str(
        [made, changed, notifiers.list(), stage.query("SELECT * FROM notifiers"), slack]
    )


def test_the_type_cannot_change_and_a_deleted_notifier_is_gone_with_its_secret(notifiers):
    made = notifiers.create(config={"url": URL, "headers": KEY})
    assert (
        refusal(notifiers.update, made, notification_type=SLACK, config={"url": SLACK_URL})
        == "invalid_argument"
    )
    for name in ("first", "last"):
        notifiers.update(made, "failed", name=name)
    assert [(each.name, each.events) for each in notifiers.list()] == [
        ("last", ["NOTIFIER_EVENT_RUN_FAILED"])
    ]
    notifiers.delete(made)
    assert (notifiers.list(), notifiers.secrets_kept()) == ([], 0)
    assert refusal(notifiers.update, made) == refusal(notifiers.delete, made) == "not_found"


def test_notifiers_outlive_a_deploy_and_go_with_their_pipeline(stage, notifiers):
    made = notifiers.create(config={"url": URL, "headers": KEY})
    stage.clock.shift(1)
    stage.save(
        load("other"), notify=[{"webhook": {"url": URL}, "when": ["failed", "late"], "lateAfter": "2h"}]
    )
    kept, declared = notifiers.list()
    assert kept == made
    assert [event.rpartition("_")[2] for event in declared.events] == ["FAILED", "LATE", "PARTIAL"]
    assert refusal(notifiers.delete, declared) == refusal(notifiers.update, declared) == "failed_precondition"
    stage.services.edits.delete(ADMIN, "shop")
    assert (notifiers.list(), notifiers.secrets_kept()) == ([], 0)
    assert refusal(notifiers.create) == "failed_precondition"


def test_another_group_finds_nothing(stage, notifiers):
    made = notifiers.create()
    notifiers.rpc = stage.rpc_of("bob").pipeline.notifier
    calls = ((notifiers.list,), (notifiers.create,), (notifiers.update, made), (notifiers.delete, made))
    assert {refusal(*call) for call in calls} == {"not_found"}
