"""Loads from the mock cluster, in this process."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.kafka import topic
from airflow_nova.providers.kafka.client import client_settings
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.run import Run
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest import topic as topic_load
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.preview import preview_load
from airflow_nova.runtime.ingest.verify import verify_load
from tests.ingest.loading import Port, commits, ingest, lake_rows, lake_table
from tests.policies.support import Governed, rows
from tests.streams.conftest import SOURCE
from tests.support.kafka import Kafka


def kept_aside(*columns):
    return lake_rows(*columns or ["message_value"], table="t_rejected")


def spec(**options):
    return Ingest.model_validate({"from": SOURCE, "to": {"schema": "raw"}, "tables": {"t": options}})


def test_an_append_takes_each_message_once(send, load):
    send({"id": 1, "unitPrice": 1.5}, b"{oops", None, key="k")
    result = load()
    assert (result.rows, result.notes) == (1, ["2 bad messages kept aside in warehouse.raw.t_rejected"])
    assert load().is_unchanged and (commits(), commits("t_rejected")) == (1, 1)

    send({"id": 2, "unit_price": 2.25, "tags": ["a", 1]}, {"id": "two"}, partition=3)
    load()
    assert lake_rows("id", "unit_price", "tags") == [
        (1, Decimal("1.5"), None),
        (2, Decimal("2.25"), '["a",1]'),
    ]
    assert kept_aside("kafka_partition", "kafka_offset", "message_key", "message_value") == [
        (0, 1, b"k", b"{oops"),
        (0, 2, b"k", None),
        (3, 1, None, b'{"id": "two"}'),
    ]


def test_a_merge_keeps_the_last_of_each_key(send, load):
    send(None, key="9")
    send({"id": 1, "n": 1}, {"id": 2, "n": 1}, {"id": 3, "n": 1}, timestamp=5000)
    send({"id": 1, "n": 2}, timestamp=1000)
    send(None, key="3")
    load(key=["id"])
    assert lake_rows("id", "n") == [(1, 2), (2, 1)]

    send(None, key='{"id": 1}', partition=1)
    send({"id": 4, "n": 2}, partition=2, timestamp=9000)
    send({"id": 4, "n": 1}, partition=3, timestamp=8000)
    load(key=["id"])
    assert lake_rows("id", "n") == [(2, 1), (4, 2)] and kept_aside() == []
    assert "--reload t" in load(fails=True).error


def test_a_backlog_takes_several_commits(send, load, monkeypatch):
    monkeypatch.setattr(topic, "CHUNK_MESSAGES", 10)
    monkeypatch.setattr(topic_load, "COMMIT_MESSAGES", 25)
    for partition in range(2):
        send(*({"id": n, f"from_{n // 20}": n} if n % 10 else b"bad" for n in range(50)), partition=partition)
    assert load().notes == ["10 bad messages kept aside in warehouse.raw.t_rejected"]
    assert lake_rows("id") == [(n,) for n in range(50) if n % 10 for _ in range(2)]
    assert commits() > 2 and len(kept_aside()) == 10


def test_bad_messages_before_the_first_row_are_not_read_again(send, load):
    send(b"a", b"b")
    load()
    assert not load().notes and commits("t_rejected") == 1
    send({"id": 1})
    load()
    assert lake_rows("id") == [(1,)] and kept_aside() == [(b"a",), (b"b",)]


def test_a_failure_between_the_two_commits_repeats_nothing(send, load, monkeypatch):
    send({"id": 1})
    load()
    send({"id": 2}, b"a")
    with monkeypatch.context() as patch:
        patch.setattr(Destination, "commit", lambda *_, **__: 1 / 0)
        load(fails=True)
    send(b"b")
    load()
    assert lake_rows("id") == [(1,), (2,)] and kept_aside() == [(b"a",), (b"b",)]


def test_expired_messages_stop_it_and_a_reload_keeps_the_rows(send, load):
    send({"id": 0})
    load(exclude=["filler"])
    for n in range(1, 9):
        send({"id": n, "filler": "x" * 900_000})
    assert "expired" in (error := load(exclude=["filler"], fails=True).error) and "--reload t" in error
    for _ in range(2):
        load(exclude=["filler"], reload=["t"], write_id="retried")
    ids = [n for (n,) in lake_rows("id")]
    assert ids == [0, *range(ids[1], 9)] and ids[1] > 1
    assert lake_table("t").schema().column_names == ["id"]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_topic_made_anew_stops_it(kafka, send, load, monkeypatch, count):
    """The mock cannot delete a topic, so a second cluster goes by the first one's id."""
    opened = topic.Topic.__init__
    monkeypatch.setattr(
        topic.Topic, "__init__", lambda self, *given: opened(self, *given) or vars(self).update(cluster="one")
    )
    send(b"bad", {"id": 0})
    load()
    anew = Kafka()
    anew.send("t", *({"id": n + 1} for n in range(count)))
    assert "made anew" in load(via=anew, fails=True).error
    load(via=anew, reload=["t"])
    assert lake_rows("id") == [(n,) for n in range(count + 1)]


def test_a_rollback_stops_it_and_a_reload_replaces_both_tables(send, load):
    for message in ({"id": 1}, {"id": 1.5}):
        send(message, b"bad")
        load()
    table = lake_table("t")
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    assert "rolled back" in load(fails=True).error
    load(reload=["t"], types={"id": "double"})
    assert lake_rows("id") == [(1.0,), (1.5,)] and kept_aside("kafka_offset") == [(1,), (3,)]
    assert "`types` says bigint" in load(types={"id": "bigint"}, fails=True).error


@pytest.mark.parametrize("tables", ["warehouse.raw.t", "warehouse.raw.*"])
def test_a_policy_on_the_table_closes_its_bad_messages(settings, send, load, tables):
    send({"id": 1, "ssn": "SECRET"}, b'{"ssn": "SECRET"')
    load()
    lake = Governed(settings)
    assert len(rows(lake.engine_of_ann, "SELECT * FROM raw.t_rejected")) == 1
    lake.govern({"tables": [tables], "masks": [{"columns": ["ssn"]}]})
    assert rows(lake.engine_of_ann, "SELECT * FROM raw.t") == [(1, None)]
    with pytest.raises(NovaError, match="could not be traced"):
        rows(lake.engine_of_ann, "SELECT * FROM raw.t_rejected")


@pytest.mark.parametrize("options", [{}, {"key": ["id"]}])
def test_verify_replays_the_topic_up_to_the_checkpoint(settings, kafka, send, load, options):
    def compared():
        context = TaskContext(
            settings, Run("v", datetime.now(UTC)), Port(kafka.connection), {}, "v", MACHINE_OWNER
        )
        [comparison] = verify_load(spec(**options), context)
        return comparison

    send({"id": 1, "s": "a"}, {"id": 1, "s": "b"}, {"id": 2, "s": "c"}, b"bad")
    load(**options)
    send({"id": 3})
    assert compared().is_same and not compared().findings
    lake_table("t").delete("id = 2")
    assert [(each.what, each.rows) for each in compared().findings] == [("only in the source", 1)]
    lake_table("t").append(lake_table("t").scan().to_arrow())
    extra = compared().findings[1]
    assert (extra.what, extra.is_fault) == (
        ("with repeated keys", True) if options else ("only in the destination", False)
    )


def test_a_preview_shows_the_first_columns(settings, kafka, send):
    send({"id": 1, "day": "2024-01-31"}, b"bad")
    [preview] = preview_load(spec(key=["id"]), kafka.connection, {})
    assert (preview.columns, len(preview.notes)) == ({"id": "bigint", "day": "date"}, 1)


def test_a_missing_topic_is_named(settings, kafka):
    with pytest.raises(ConfigError, match="topic t of events: there is no such topic"):
        ingest(Port(kafka.connection), source=SOURCE)


def test_the_guard_judges_the_brokers_that_a_cluster_names(settings, kafka, send):
    send({"id": 1})
    with pytest.raises(ConfigError, match="a host of the connection events leads to a loopback"):
        ingest(Port(kafka.connection.model_copy(update={"egress_allow": []})), source=SOURCE)
    allowed = kafka.connection.model_copy(update={"egress_allow": ["127.0.0.1"]})
    assert ingest(Port(allowed), source=SOURCE)[0].rows == 1


def test_a_password_goes_over_tls_and_into_no_error(settings, kafka, monkeypatch):
    monkeypatch.setattr(topic, "ANSWER_SECONDS", 0.3)
    connection = Connection.from_url("events", f"kafka://ann:hunter2@{kafka.servers}?debug=all")
    assert client_settings(connection)["security.protocol"] == "SASL_SSL" and "debug" not in client_settings(
        connection
    )
    with pytest.raises((ConfigError, UnavailableError), match="securityProtocol") as refusal:
        ingest(Port(connection), source=SOURCE)
    assert "hunter2" not in str(refusal.value)
