"""A stream's lag, and stopping it."""

from playwright.sync_api import expect

from tests.support.bundles import unique, write_bundle
from tests.support.kafka import Kafka
from tests.support.nova import wait_for


def test_a_stream_shows_its_lag_and_is_stopped(server, visit, tmp_path):
    kafka, name = Kafka(), unique("s")
    kafka.send("t", {"id": 1}, {"id": 2}, {"id": 3})
    connection = {"name": name, "scope": "managed", "usableBy": ["data"], "type": "kafka"}
    server.client.call(
        "connections_create", body=connection | {"config": kafka.connection.config, "secret": {"unused": "x"}}
    )
    stream = {
        "kind": "StreamApp",
        "name": name,
        "schedule": {"cron": "0 0 29 2 *"},
        "source": {"connectionRef": name, "topic": "t"},
        "sink": {"table": f"{name}.t", "mode": "append"},
    }
    server.deploy(write_bundle(tmp_path, [stream]))
    path = {"namespace": "nova", "name": name}

    visit.open("Streams")
    visit.follow(name)
    visit.sees("Messages behind: 3")
    wait_for(lambda: server.client.call("pipelines_get", path)["loaded"])
    visit.press("Stop")
    expect(visit.nova.get_by_role("button", name="Resume")).to_be_visible()
    assert server.client.call("pipelines_get", path)["paused"]
    visit.check()
