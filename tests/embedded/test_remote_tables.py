import pyarrow as pa
import pytest

from airflow_nova.errors import SqlError
from airflow_nova.settings import Settings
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
