"""Connectors' schemas, their checks, and discovery."""

import json
import socket

import pyarrow as pa
import pytest

from airflow_nova.nova_views.ingestion_rpc import connectors
from airflow_nova.providers.connectors import open_sink, open_source
from airflow_nova.providers.sink import Shape
from airflow_nova.providers.source import Range
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions, SourceOptions, TableOptions
from tests.ingestion_rpc.support import SINK, SOURCE, login, refused


def test_a_name_can_be_a_source_and_a_sink(local):
    names = {
        kind: {each.name for each in local.ann.connector.list(kind=kind).connectors}
        for kind in (SOURCE, SINK)
    }
    assert names[SOURCE] >= {"postgres", "mysql", "sample", "s3", "sftp"}
    assert names[SINK] >= {"postgres", "mysql", "iceberg", "s3", "stdout"} and "sample" not in names[SINK]
    with refused("not_found"):
        local.ann.connector.get(connector="sample", kind=SINK)
    with refused("invalid_argument"):
        local.ann.connector.get(connector="postgres")


def test_schemas_follow_from_the_models(local):
    def fields(connector, kind):
        spec = local.ann.connector.get(connector=connector, kind=kind).connector
        return spec, {field.name: field for field in spec.config_schema.fields}

    spec, of_source = fields("postgres", SOURCE)
    assert spec.modes == ["REPLICATION_MODE_STANDARD", "REPLICATION_MODE_CDC"]
    assert (of_source["port"].type, of_source["port"].default) == ("FIELD_TYPE_INT", 5432)
    assert (of_source["password"].type, of_source["password"].secret) == ("FIELD_TYPE_SECRET", True)
    assert of_source["dsn"].visible_when.values == ["url"]
    assert [choice.value for choice in of_source["replication"].enum] == ["standard", "cdc"]
    assert of_source["schema"].scope == "FIELD_SCOPE_CONNECTION"
    assert (of_source["page_size"].scope, of_source["page_size"].type) == (
        "FIELD_SCOPE_PIPELINE",
        "FIELD_TYPE_INT",
    )
    assert "no effect" in of_source["page_size"].help
    spec, of_sink = fields("iceberg", SINK)
    catalog = {field.name: field for field in of_sink["catalog"].fields}
    assert spec.schema_field == "namespace" and not catalog["properties"].fields
    assert {field.name for field in catalog["auth"].fields if field.secret} == {"token", "client_secret"}
    assert fields("s3", SINK)[1]["bucket"].required


@pytest.mark.parametrize(
    ("connector", "config", "faulty"),
    [
        ("postgres", {"host": "h", "username": "u", "port": 5432.0, "schema": "x", "password": None}, []),
        ("postgres", {"dsn": "host=h user=u password='a b'"}, []),
        ("mysql", {"dsn": "u:p@ss@tcp(h:3307)/shop?tls=true"}, []),
        ("postgres", {"username": "u"}, ["host"]),
        (
            "postgres",
            {"host": "h", "username": "u", "port": 0.5, "ssl_mode": "hunter2"},
            ["port", "ssl_mode"],
        ),
        ("postgres", {"dsn": "hunter2"}, ["dsn"]),
        ("postgres", {"dsn": "postgres://u:hunter2@h:x/d"}, ["dsn"]),
        ("postgres", {"hots": "h"}, ["hots"]),
        (
            "s3",
            {"bucket": "b", "auth_method": "iam_credentials", "access_key_id": "k"},
            ["secret_access_key"],
        ),
        ("s3", {"bucket": "b", "endpoint": "https://u:hunter2@h"}, ["endpoint"]),
        ("iceberg", {"table": {"update_mode": "copy-on-write"}}, []),
        ("iceberg", {"catalog": {"provider": "polaris", "uri": "u"}}, ["catalog.warehouse"]),
        ("iceberg", {"catalog": {"uri": "u", "auth": {"type": "bearer"}}}, ["catalog.auth.token"]),
        ("iceberg", {"catalog": {"type": "sql", "properties": {"uri": "u"}}}, ["catalog.properties.uri"]),
    ],
)
def test_bad_values_are_reported_in_the_answer_and_never_quoted(local, connector, config, faulty):
    answer = local.ann.connector.validate_config(kind=SINK, connector=connector, config=config)
    assert (answer.valid, [error.field for error in answer.errors]) == (not faulty, faulty)
    assert "hunter2" not in str(answer)


def test_a_config_is_laid_over_a_stored_one(local):
    bucket = local.ann.sink("s3", bucket="b", access_key_id="k", secret_access_key="s")
    check = local.ann.connector.validate_config
    assert check(connection_id=bucket.id, config={"bucket": "", "auth_method": "iam_credentials"}).valid
    assert not check(connection_id=bucket.id, config={"path_style": "maybe"}).valid


def test_discovery_and_columns(local, postgres):
    postgres.execute(
        """CREATE TABLE orders
            (id int PRIMARY KEY, note text, made timestamp, updated_at timestamptz NOT NULL);
        CREATE VIEW recent AS SELECT id FROM orders;
        CREATE SCHEMA other; CREATE TABLE other.notes (body text)"""
    )
    source, connector = local.ann.source("postgres", **login(postgres)), local.ann.connector

    def found(**request):
        resources = connector.discover_resources(**request).resources
        return {each.name: (each.is_selectable, each.primary_key) for each in resources}

    assert found(connection_id=source.id) == {"orders": (True, ["id"]), "recent": (False, [])}
    assert found(connector="postgres", config={"dsn": postgres.url}) == found(connection_id=source.id)
    assert found(connection_id=source.id, config={"schema": "other"}) == {"notes": (True, [])}
    [orders] = connector.get_resource_columns(connection_id=source.id, resources=["orders"]).resources
    assert [
        (
            c.name,
            c.logical_type,
            c.is_primary_key,
            c.recommendation_rank,
            c.is_cursor_recommended,
            c.supports_lookback,
        )
        for c in orders.columns
    ] == [
        ("id", "int32", True, 3, False, False),
        ("note", "string", False, 0, False, False),
        ("made", "timestamp", False, 2, False, True),
        ("updated_at", "timestamptz", False, 1, True, True),
    ]
    assert "NULL" in orders.columns[2].warning
    with refused("not_found", "gone"):
        connector.get_resource_columns(connection_id=source.id, resources=["gone"])
    with refused("unimplemented"):
        connector.discover_resources(connection_id=local.ann.sink().id)


def test_mysql_through_its_own_settings(local, mysql):
    mysql.execute("CREATE TABLE orders (id int PRIMARY KEY)")
    source = local.ann.source("mysql", tls_mode="false", **login(mysql))
    [orders] = local.ann.connector.discover_resources(connection_id=source.id).resources
    assert (orders.name, orders.primary_key) == ("orders", ["id"])
    assert local.services.connections.resolve("sales", source.name).config["sslmode"] == "disable"


def test_a_source_that_never_answers_meets_the_time_limit(local, monkeypatch):
    monkeypatch.setattr(connectors, "DISCOVERY_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent, refused("deadline_exceeded"):
        config = {"host": "127.0.0.1", "port": silent.getsockname()[1], "username": "u"}
        local.ann.connector.discover_resources(connector="postgres", config=config)


def test_sample_rows_are_printed_only_when_committed(settings, capsys):
    sample = Connection(name="s", type="sample", config={}, secret={}, defaults={"rows": 4})
    printer = Connection(name="p", type="stdout", config={}, secret={})
    options = TableOptions(exclude=["email", "updated_at"])
    with open_source(sample, SourceOptions(connection="s")) as source:
        assert source.bounds("users", "id") == (1, 4)
        with source.read("users", options, Range("id", 2, 4)) as read:
            batches = pa.Table.from_batches(read.parts[0](), read.schema).to_batches()
    with (
        open_sink(printer, SinkOptions(connection="p", schema="x"), settings) as sink,
        sink.open("users").write(Shape(read.schema), "merge") as write,
    ):
        pieces = write.target.write(batches)
        assert capsys.readouterr().out == ""
        write.commit(pieces, "")
    rows = [json.loads(line)["row"] for line in capsys.readouterr().out.splitlines()]
    assert rows == [{"id": 2, "name": "user2"}, {"id": 3, "name": "user3"}]
