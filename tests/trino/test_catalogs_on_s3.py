"""Loads and Trino on tables in S3, listed by a SQL catalog or by a REST server."""

import pickle
from dataclasses import replace

import pyarrow as pa
import pytest
from pyarrow.fs import FileSelector

from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from tests.support.bundles import unique
from tests.support.seaweed import running_seaweed
from tests.support.shared_lake import jdbc_properties, on_postgres, shared_with
from tests.trino.support import rows

ROWS = pa.table({"id": [1, 2], "name": ["a", "b"]})


@pytest.fixture(scope="module")
def seaweed():
    with running_seaweed("tables", "warehouse") as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


def on_rest(settings, seaweed):
    credential = f"{seaweed.key}:{seaweed.secret}"
    return replace(settings, catalog_url=seaweed.catalog_url, catalog_credential=credential)


@pytest.fixture(scope="module", params=["postgres", "rest"])
def shared(request, trino, postgres_server, seaweed, tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("home"), s3_endpoint=seaweed.s3_url)
    if request.param == "postgres":
        settings = on_postgres(settings, postgres_server.create_database(), lake_location="s3://tables/lake")
        properties = jdbc_properties(settings, "warehouse")
    else:
        settings = on_rest(settings, seaweed)
        properties = {
            "iceberg.catalog.type": "rest",
            "iceberg.rest-catalog.uri": settings.catalog_url,
            "iceberg.rest-catalog.warehouse": "warehouse",
            "iceberg.rest-catalog.security": "OAUTH2",
            "iceberg.rest-catalog.oauth2.credential": settings.catalog_credential,
        }
    properties |= {
        "fs.native-s3.enabled": "true",
        "s3.endpoint": seaweed.s3_url,
        "s3.region": "us-east-1",
        "s3.path-style-access": "true",
        "s3.aws-access-key": seaweed.key,
        "s3.aws-secret-key": seaweed.secret,
    }
    with shared_with(trino, settings, "warehouse", properties) as settings:
        yield settings


def load(lake, name, mode, write_id=None, table=ROWS):
    with lake.write(name, table.schema, mode, write_id) as write:
        write.commit(pickle.loads(pickle.dumps(write.target)).write(table.to_batches()))


def test_a_load_is_one_commit_and_lands_once(shared, on_trino):
    lake, name = Lake(shared), TableName("warehouse", unique("s"), "t")
    with lake.write(name, ROWS.schema, "append") as write:
        assert write.target.write(ROWS.to_batches())
    folder = write.target.folder
    assert lake.find_table(name) is None
    assert folder.filesystem.get_file_info(FileSelector(folder.path, allow_not_found=True)) == []

    for write_id in ("first", "first", "second"):
        load(lake, name, "append", write_id)
    assert rows(on_trino, f"SELECT id FROM {name} ORDER BY 1") == [(1,), (1,), (2,), (2,)]
    load(lake, name, "replace", table=pa.table({"other": [True]}))
    assert rows(on_trino, f"SELECT other FROM {name}") == [(True,)]
    assert len(lake.find_table(name).snapshots()) == 3


def test_a_load_commits_on_top_of_another_tools_commit(shared, trino, on_trino):
    lake, name = Lake(shared), TableName("warehouse", unique("s"), "t")
    load(lake, name, "append")
    with lake.write(name, ROWS.schema, "append") as write:
        trino.query(f"INSERT INTO {name} VALUES (3, 'c')")
        write.commit(write.target.write(ROWS.to_batches()))
    assert sorted(lake.find_table(name).scan().to_arrow()["id"].to_pylist()) == [1, 1, 2, 2, 3]


def test_both_engines_write_and_read(shared, on_trino, embedded):
    table = f"warehouse.{unique('s')}.t"
    on_trino.write_into("SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (3, 'c')) v(id, name)", Into(table=table))
    for _ in range(2):
        rows(on_trino, f"INSERT INTO {table} VALUES (4, 'd')", "run")
    rows(on_trino, f"DELETE FROM {table} WHERE id = 3")
    on_trino.write_into("SELECT 1 AS id, 'A' AS name", Into(table=table, write="upsert", key=["id"]))
    on_trino.write_into("SELECT 2 AS id, 'B' AS name", Into(table=table, where="id = 2"))
    assert rows(on_trino, f"SELECT * FROM {table} ORDER BY 1") == [(1, "A"), (2, "B"), (4, "d")]
    assert rows(on_trino, f"SHOW TABLES FROM {table.removesuffix('.t')}") == [("t",)]
    rows(embedded, f"UPDATE {table} SET name = 'D' WHERE id = 4")
    for engine in (embedded, on_trino):
        assert rows(engine, f"SELECT * FROM {table} ORDER BY 1") == [(1, "A"), (2, "B"), (4, "D")]


def test_a_wrong_secret_is_refused_and_not_shown(settings, seaweed):
    settings = replace(on_rest(settings, seaweed), catalog_credential=f"{seaweed.key}:hush")
    with pytest.raises(NotConfiguredError, match="catalog_credential") as failure:
        Lake(settings).catalog()
    assert "hush" not in str(failure.value)
