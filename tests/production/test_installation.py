"""The packaged example and a CDC pipeline, with everything real."""

import json

import pytest
from botocore.exceptions import ClientError
from sqlalchemy import select

from airflow_nova.cli.demo import EXAMPLE
from airflow_nova.client import ApiError
from airflow_nova.control.store import open_store
from airflow_nova.control.store.tables.servers import ServerRow
from tests.support.bundles import notebook, write_bundle
from tests.support.production import OBJECTS_BUCKET, WORKERS_KEY, running_production

CDC = """
name: customers
tasks:
  - name: load
    ingest:
      from: {connection: shop, replication: cdc}
      to: {schema: crm}
"""


def run(production, pipeline, server):
    place = {"namespace": "nova", "name": pipeline}
    run_id = production.client(server).call("pipelines_run_trigger", place)["runId"]
    state = production.finished(pipeline, run_id)
    results = production.client().call("pipelines_run_results", place | {"run_id": run_id})
    assert state == "success", results
    return run_id


@pytest.mark.parametrize("with_trino", [False, pytest.param(True, marks=pytest.mark.long)])
def test_pipelines_run_on_two_servers_and_workers_that_share_no_home(tmp_path, home, with_trino):
    home.nova("run", EXAMPLE)
    with running_production(tmp_path, with_trino) as production:
        one, other = production.client("api-1"), production.client("api-2")
        with open_store(production.settings).read() as session:
            assert len(session.scalars(select(ServerRow)).all()) == 2
        shop = production.postgres.create_database()
        shop.execute("CREATE TABLE customers (id int PRIMARY KEY, name text)")
        shop.execute("INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bob')")
        one.call(
            "connections_create", body=shop.connection.model_dump() | {"scope": "group", "ownerGroup": "data"}
        )
        assert len(production.vault.stored()) == 1
        production.nova("bundle", "deploy", EXAMPLE, "-t", "prod", server="api-1")
        production.nova(
            "bundle", "deploy", write_bundle(tmp_path / "cdc", [CDC]), "-t", "prod", server="api-2"
        )

        with pytest.raises(ApiError, match="no such run"):
            one.call("pipelines_run_get", {"namespace": "nova", "name": "shop", "run_id": "a\0b"})

        run(production, "customers", "api-1")
        run_id = run(production, "shop", "api-2")
        for table in ("bronze.orders", "bronze.products", "gold.revenue"):
            assert sorted(production.rows(f"shop_{table}"), key=str) == sorted(
                home.rows(f"demo_{table}"), key=str
            )
        executed = production.s3_client(WORKERS_KEY).list_objects_v2(
            Bucket=OBJECTS_BUCKET, Prefix="nova/_runs/"
        )
        assert [each["Key"] for each in executed["Contents"]] == [
            f"nova/_runs/data/shop/{run_id}/report.ipynb"
        ]

        one.call("notebooks_publish", {"group": "data", "name": "n.ipynb"}, body=json.loads(notebook("1")))
        assert "n.ipynb" in str(other.call("notebooks_list"))

        one.call("query_run", body={"sql": "CREATE VIEW crm.names AS SELECT name FROM crm.customers"})
        production.daemons["api-1"].kill()
        shop.execute("DELETE FROM customers WHERE id = 1; UPDATE customers SET name = 'Rob'")
        run(production, "customers", None)
        assert production.rows("crm.customers") == [{"id": 2, "name": "Rob"}]
        assert other.call("query_run", body={"sql": "TABLE crm.names"})["rows"] == [["Rob"]]

        with pytest.raises(ClientError, match="AccessDenied"):
            production.s3_client(WORKERS_KEY).put_object(Bucket=OBJECTS_BUCKET, Key="nova/releases/latest")
        assert not any(
            "STORE" in name or "VAULT" in name
            for name in production.environment("scheduler")
            if "NOVA" in name
        )
    for piece in ("api-1", "api-2", "scheduler", "dag-processor"):
        assert {path.name for path in (tmp_path / piece).iterdir()} <= {"airflow", "bundles", "lake", "tmp"}
        assert {path.name for path in (tmp_path / piece).glob("lake/*")} <= {"_locks"}
