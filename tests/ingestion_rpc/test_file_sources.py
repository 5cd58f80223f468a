"""Files on S3 and SFTP as a graph's source."""

from datetime import date
from pathlib import Path

import boto3

from tests.connectors.systems import running_sshd
from tests.ingest.loading import Port, ingest, lake_rows
from tests.ingestion_rpc.support import SINK, SOURCE, edge, graph, refused
from tests.support.s3 import new_bucket, running_s3


def test_a_graph_from_a_bucket_loads_each_file_once(local):
    with running_s3() as endpoint:
        bucket, client = new_bucket(endpoint), boto3.client("s3", endpoint_url=endpoint)
        client.put_object(Bucket=bucket, Key="in/a.csv", Body=b"id,day\n1,01/02/2024\n")
        keys = {"access_key_id": "testing", "secret_access_key": "testing"}
        source = local.ann.source("s3", bucket=bucket, endpoint=endpoint, path_style=True, **keys)
        lake, reading = local.ann.sink("iceberg"), {"files": "in/*.csv", "table": "t", "date_order": "dmy"}

        def saved(reading, **fields):
            route = edge("t", "incremental", **fields)
            return local.ann.new_pipeline(
                graph(source, lake, route, reading=reading, writing={"namespace": "raw"})
            )

        found = local.ann.connector.discover_resources(connection_id=source.id, config={"files": "in/*"})
        assert [each.name for each in found.resources] == ["a"]
        with refused("invalid_argument", "nodes[0].config.files"):
            saved({})
        with refused("invalid_argument", "no file matches"):
            saved({"files": "out/*"})
        with refused("invalid_argument", "edges[0].cursors: files are loaded once"):
            saved(reading, cursors=[{"resource": "t", "field": "id"}])
        pipeline = saved(reading)
        local.ann.save(pipeline, local.ann.pipeline.version.get(pipeline_id=pipeline.id).version.graph)
        [task] = local.stored(pipeline).tasks
        load, port = task.ingest, Port(local.services.connections.resolve("sales", source.name))

        def run():
            [result] = ingest(port, load.tables, load.write, load.source, load.sink.model_dump())
            assert result.error is None
            return lake_rows("id", "day")

        assert run() == [(1, date(2024, 2, 1))]
        client.put_object(Bucket=bucket, Key="in/b.csv", Body=b"id,day\n2,03/04/2024\n")
        assert run() == run() == [(1, date(2024, 2, 1)), (2, date(2024, 4, 3))]


def test_an_sftp_connection_is_made_and_looked_into(local, tmp_path):
    with running_sshd(tmp_path) as server:
        config, secret = server.config, server.secret
        Path(config["path"], "orders.csv").write_text("id\n1\n")
        place = {"host": config["host"], "port": int(config["port"]), "path": config["path"]}
        login = {"host_key": config["hostKey"], "username": secret["user"]}
        with refused("invalid_argument", "config.password"):
            local.ann.source("sftp", **place, **login)
        source = local.ann.source("sftp", **place, **login, private_key=secret["privateKey"])
        assert list(source.secret_refs) == ["private_key"] and "PRIVATE KEY" not in str(source)
        found = local.ann.connector.discover_resources(connection_id=source.id, config={"files": "*.csv"})
        assert [each.name for each in found.resources] == ["orders"]


def test_a_bucket_without_a_kind_is_shown_as_a_sink_and_also_serves_as_a_source(local):
    secret = {"accessKeyId": "k", "secretAccessKey": "s"}
    new = {"name": "b", "scope": "group", "ownerGroup": "sales", "type": "s3", "config": {"bucket": "b"}}
    local.rest("ann", "POST /connections", 201, new | {"secret": secret})
    for asked, shown in ((None, SINK), (SOURCE, SOURCE)):
        assert [each.kind for each in local.ann.connection.list(kind=asked).connections] == [shown]
