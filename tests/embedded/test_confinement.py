"""User SQL reaches tables and nothing else, in any kind of statement."""

import pyarrow as pa
import pytest

from airflow_nova.errors import SqlError
from tests.iceberg.support import parquet_files, put

PLACES = [
    "SELECT {}",
    "EXPLAIN SELECT {}",
    "SELECT * FROM s.t FOR VERSION AS OF {}",
    "CREATE TABLE s.u AS SELECT {} AS id",
    "INSERT INTO s.t VALUES ({})",
    "UPDATE s.t SET id = {}",
    "UPDATE s.t SET id = 1 WHERE id = {}",
    "DELETE FROM s.t WHERE id = {}",
    "MERGE INTO s.t USING (SELECT {} AS id) n ON t.id = n.id WHEN MATCHED THEN DELETE",
    "MERGE INTO s.t USING (VALUES 1) n(id) ON t.id = {} WHEN MATCHED THEN DELETE",
    "MERGE INTO s.t USING (VALUES 1) n(id) ON true WHEN MATCHED AND 1 = {} THEN DELETE",
    "MERGE INTO s.t USING (VALUES 1) n(id) ON true WHEN MATCHED THEN UPDATE SET id = {}",
    "MERGE INTO s.t USING (VALUES 1) n(id) ON false WHEN NOT MATCHED THEN INSERT VALUES ({})",
]
VALUES = [
    "(SELECT count(*) FROM read_parquet('{file}'))",
    '(SELECT count(*) FROM "{file}")',
    "(SELECT count(*) FROM s.t, read_blob('{file}'))",
    "(WITH a AS (COPY (SELECT 1) TO '{file}') SELECT 1)",
    "length(current_setting('temp_directory'))",
    "(SELECT count(*) FROM duckdb_settings())",
    "(SELECT count(*) FROM (WITH pg_settings AS (SELECT 1) SELECT 1) a, pg_settings)",
    "(SELECT count(*) FROM information_schema.tables)",
    "(SELECT count(*) FROM changes)",
]
STATEMENTS = [
    "COPY s.t TO '{file}'",
    "ATTACH '{file}' AS other",
    "INSTALL httpfs",
    "SET threads = 1",
    "SET SESSION threads = 1",
    "PRAGMA threads = 1",
    "CALL system.register_table('s', 'u', '{file}')",
    "SELECT 1 AS id INTO s.u",
    "EXPLAIN ANALYZE DELETE FROM s.t",
    "DESCRIBE '{file}'",
    "DELETE FROM read_parquet('{file}')",
    "MERGE INTO s.t USING read_parquet('{file}') n ON true WHEN MATCHED THEN DELETE",
    "CREATE TABLE s.u (id bigint) WITH (location = '{file}')",
    "CREATE SCHEMA x WITH (location = '{file}')",
    'CREATE TABLE s."../u" (id bigint)',
    'ALTER TABLE s.t RENAME TO s."../u"',
    'ALTER SCHEMA s RENAME TO ".."',
    "ALTER TABLE s.t SET PROPERTIES \"write.data.path\" = '{file}'",
    "ALTER TABLE s.t EXECUTE add_files('{file}')",
]


def test_no_statement_reaches_a_file_or_a_setting(lake, settings, sql):
    put(lake, pa.table({"id": [1]}))
    [file] = parquet_files(settings)

    def lake_files():
        return {path: path.read_bytes() for path in (settings.lake_dir / "warehouse").rglob("*.*")}

    before = lake_files()
    for statement in (*(place.format(value) for place in PLACES for value in VALUES), *STATEMENTS):
        with pytest.raises(SqlError):
            sql(statement.format(file=file))
    assert lake_files() == before
    assert sql("SHOW TABLES FROM s") == [("t",)]


def test_each_place_takes_a_harmless_value(lake, sql):
    put(lake, pa.table({"id": [1]}))
    [(snapshot,)] = sql('SELECT snapshot_id FROM s."t$snapshots"')
    for place in PLACES:
        assert sql(place.format(f"(SELECT {snapshot})"))


def test_names_stay_names(sql):
    name = "x\"'); copy (select 1) to 'f'; --"
    quoted = '"' + name.replace('"', '""') + '"'
    sql(f"CREATE TABLE s.t ({quoted} row({quoted} integer))")
    sql("INSERT INTO s.t SELECT ROW(1)")
    sql(f"UPDATE s.t SET {quoted} = ROW({quoted}.{quoted} + 1)")
    assert sql("SELECT * FROM s.t") == [({name: 2},)]
