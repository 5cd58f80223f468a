"""`kind: StreamApp`, from its file to a real Airflow."""

import pytest
import yaml

from airflow_nova.client import ApiError
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.bundle.report import BundleError
from tests.support.bundles import unique, write_bundle
from tests.support.nova import wait_for

# Fires on leap days alone, so that no micro-batch starts unasked.
SELDOM = {"cron": "0 0 29 2 *"}


def stream(name="orders", connection="events", **keys):
    sink = {"table": f"{name}.orders", "mergeKeys": ["id"]}
    return {
        "kind": "StreamApp",
        "name": name,
        "source": {"connectionRef": connection, "topic": "t"},
        "sink": sink,
    } | keys


def as_resource(keys):
    spec = {key: value for key, value in keys.items() if key not in ("kind", "name")}
    return {
        "apiVersion": "stardelt.io/v1alpha1",
        "kind": "StreamApp",
        "metadata": {"name": keys["name"]},
        "spec": spec,
    }


def pipeline_of(folder, resource):
    return Bundle(write_bundle(folder, [resource])).resolve(["prod"], "ann")[0].pipelines[0]


def test_a_stream_is_short_for_a_scheduled_load(tmp_path):
    load = {"from": {"connection": "events", "topic": "t"}, "to": {"schema": "orders"}, "write": "merge"}
    long_form = {
        "name": "orders",
        "schedule": {"cron": "* * * * *", "overlap": "skip"},
        "options": {"retries": 0},
        "tasks": [{"name": "run", "ingest": load | {"tables": {"t": {"name": "orders", "key": ["id"]}}}}],
    }
    found = [pipeline_of(tmp_path, each) for each in (long_form, stream(), as_resource(stream()))]
    assert [(each.header, each.tasks) for each in found[1:]] == [(found[0].header, found[0].tasks)] * 2
    assert not pipeline_of(tmp_path, stream(stopped=True)).header.schedule.enabled


@pytest.mark.parametrize(
    ("sink", "fault"),
    [
        ({"table": "a.b"}, "needs `mergeKeys`"),
        ({"table": "b", "mode": "append"}, "schema.table"),
        ({"table": "a.b", "mode": "append", "mergeKeys": ["id"]}, "an append has no"),
    ],
)
def test_a_faulty_stream_is_refused_with_its_line(tmp_path, sink, fault):
    with pytest.raises(BundleError, match=rf"p0.yaml:\d+: sink.*{fault}"):
        pipeline_of(tmp_path, stream(sink=sink))


def test_a_deployed_stream_is_listed_stopped_and_resumed(server, kafka, send, tmp_path):
    group, name, connection = server.group(), unique("s"), unique("k")
    member, stranger = server.user(group), server.user(server.group())
    body = {
        "name": connection,
        "scope": "group",
        "ownerGroup": group,
        "type": "kafka",
        "secret": {"unused": "x"},
    }
    body["config"] = kafka.connection.config
    with pytest.raises(ApiError, match="egress_allow"):
        member.call("connections_create", body=body)
    managed = {"scope": "managed", "ownerGroup": None, "usableBy": [group]}
    server.client.call("connections_create", body=body | managed)

    def listed(person=member, name=name):
        return next((each for each in person.call("streams_list")["streams"] if each["name"] == name), None)

    def patch(stopped, person=member, namespace="nova"):
        return person.call("streams_patch", {"namespace": namespace, "name": name}, body={"stopped": stopped})

    def lag(person=member):
        return person.call("streams_lag", {"namespace": "nova", "name": name})["lag"]

    def deploy(**keys):
        write_bundle(tmp_path, [stream(name, connection, schedule=SELDOM, **keys)], group=group)
        server.nova("bundle", "deploy", tmp_path, "-t", "prod", **member.environment)

    deploy()
    assert (listed()["phase"], listed()["attempts"], listed(stranger)) == ("Pending", None, None)
    for refused in ({"person": stranger}, {"namespace": "other"}):
        with pytest.raises(ApiError, match="no such stream"):
            patch(True, **refused)

    assert server.finished(name, server.trigger(name)) == "failed"
    assert "no such topic" in wait_for(lambda: listed()["last_error"])

    send({"id": 1}, {"id": 2})
    assert lag() == 2
    with pytest.raises(ApiError, match="no such stream"):
        lag(stranger)
    assert patch(True)["phase"] == "Stopped"
    deploy(description="A deploy does not undo a stop.")
    assert listed()["stopped"] and server.airflow("GET", f"/dags/nova__{name}")["is_paused"]
    deploy(stopped=True)
    assert not patch(False)["stopped"]
    assert server.finished(name, server.trigger(name)) == "success"
    assert sorted(row["id"] for row in server.rows(f"{name}.orders")) == [1, 2]
    send({"id": 3})
    assert lag() == 1
    wait_for(lambda: listed()["last_checkpoint_at"])
    assert (
        listed().items()
        >= {
            "phase": "Running",
            "attempts": 2,
            "last_error": None,
            "sink_table": f"{name}.orders",
            "sink_mode": "merge",
            "run_as": f"pipeline-{group}",
        }.items()
    )
    under_way = server.trigger(name)
    patch(True)
    patch(False)
    server.finished(name, under_way)
    assert listed()["phase"] == "Running"
    member.call("pipelines_delete", {"namespace": "nova", "name": name})

    file = server.path / "watched" / f"{name}.yaml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(
        yaml.safe_dump(as_resource(stream(f"{name}w", connection, ownerGroup=group, stopped=True)))
    )
    assert wait_for(lambda: listed(name=f"{name}w"))["phase"] == "Stopped"
    file.unlink()
