import boto3
import pyarrow as pa
import pytest

from airflow_nova.errors import SqlError
from airflow_nova.resources.into import Into
from airflow_nova.settings import Settings
from tests.iceberg.support import NAME
from tests.iceberg.test_data_files import NESTED, PRIMITIVES
from tests.support.s3 import new_bucket, running_s3


@pytest.fixture
def settings(tmp_path):
    with running_s3() as endpoint:
        bucket = new_bucket(endpoint, versioning=None)
        yield Settings(tmp_path, s3_endpoint=endpoint, lake_location=f"s3://{bucket}/lake")


def test_a_table_in_a_bucket(lake, engine, sql):
    rows = pa.table({"id": [1, 2, 3], "point": NESTED["point"], "money": PRIMITIVES["money"]})
    table = lake.catalog().create_table("s.t", rows.schema)
    table.append(rows)
    table.append(rows.set_column(0, "id", [[4, 5, 6]]))
    sql("ALTER TABLE s.t RENAME COLUMN id TO key")
    assert sql("SELECT * FROM s.t WHERE key < 4 ORDER BY key") == [
        tuple(row.values()) for row in rows.to_pylist()
    ]
    assert sql("SELECT count(*) FROM s.t") == [(6,)]
    assert sql("WITH k AS (SELECT key FROM s.t) SELECT count(*) FROM k a JOIN k b ON a.key < b.key") == [
        (15,)
    ]
    assert sql("SELECT sum(b) FROM ((VALUES 1) v CROSS JOIN s.t) AS x(a, b, c, d)") == [(21,)]
    assert len(sql("SELECT key FROM s.t LIMIT 1")) == 1
    newest = next(iter(table.scan().plan_files()))
    table.io.delete(newest.file.file_path)
    assert sql("SELECT sum(key) FROM s.t WHERE key <= 3") == [(6,)]
    with pytest.raises(SqlError, match="file could not be read"):
        sql("SELECT sum(key) FROM s.t")


def test_rows_in_a_bucket_change_and_go_with_their_table(settings, lake, engine, sql):
    sql("CREATE TABLE s.t (id, v) AS VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    sql("UPDATE s.t SET v = upper(v) WHERE id = 2")
    sql("DELETE FROM s.t WHERE id = 1")
    engine.write_into("SELECT 3 AS id, 'd' AS v, 1 AS n", Into(table=str(NAME), write="upsert", key=["id"]))
    rows = lake.find_table(NAME).scan().to_arrow().sort_by("id")
    assert rows.to_pydict() == {"id": [2, 3], "v": ["B", "d"], "n": [None, 1]}
    sql("DROP TABLE s.t")
    s3 = boto3.client("s3", endpoint_url=settings.s3_endpoint)
    left = s3.list_objects_v2(Bucket=settings.lake_location.split("/")[2]).get("Contents", [])
    assert [each["Key"] for each in left if not each["Key"].endswith("/")] == []
