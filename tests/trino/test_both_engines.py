"""The same statements on both engines, each in a schema of its own: equal rows, types and failures."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import airflow_nova
from airflow_nova.errors import SqlError
from airflow_nova.resources.into import Into
from tests.support.bundles import unique
from tests.trino.support import rows


@dataclass
class Step:
    """`@` stands for the schema. `fails` is True, or text that both engines' messages must hold."""

    sql: str
    write_id: str | None = None
    into: dict | None = None
    fails: bool | str = False


def bad(sql):
    return Step(sql, fails=True)


def into(sql, write_id=None, fails=False, **how):
    return Step(sql, write_id, how, fails)


ALL = "SELECT * FROM @.t"
STORED_TYPES = """
    true AS flag, TINYINT '1' AS tiny, 2 AS small, BIGINT '9007199254740993' AS big, REAL '0.1' AS single,
    nan() AS odd, 1.50 AS price, DECIMAL '12345678901234567890.123456789012345678' AS wide, 'é😀' AS words,
    X'00ff' AS bytes, DATE '0001-01-01' AS first_day, TIME '23:59:59.999' AS clock,
    TIMESTAMP '1969-12-31 23:59:59.999999' AS moment, TIMESTAMP '2025-03-30 03:30 Europe/Berlin' AS instant,
    UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59' AS id, ARRAY[ARRAY[1, NULL], NULL] AS lists,
    MAP(ARRAY[1, 2], ARRAY[1.5, NULL]) AS pairs, CAST(ROW(1, 'x') AS ROW(a int, "b c" varchar)) AS "a row"
"""
SCENARIOS = {
    "values": [
        f"SELECT {STORED_TYPES} UNION ALL SELECT {', '.join(['NULL'] * 18)}",
        "SELECT NULL, ARRAY[], ROW(1, 'a'), JSON '{\"a\":1}', 1 AS twice, 2 AS twice; -- The end.",
        "SELECT INTERVAL '26' HOUR, INTERVAL '-1.5' SECOND, INTERVAL '-14' MONTH",
        "VALUES 1e0, -infinity(), NULL, 1e-300",
        "SELECT TIMESTAMP '2025-01-01 00:00:00 -03:30', MAP(ARRAY[true], ARRAY[ARRAY[DATE '2025-01-01']])",
        "SELECT 1 AS a, ARRAY[1] AS b WHERE false",
        "SELECT a * 10000 + b, 'x' FROM UNNEST(sequence(1, 8)) t(a), UNNEST(sequence(1, 10000)) u(b)",
        bad("SELECT 1 / 0"),
        bad("SELECT * FROM @.missing"),
        bad("SELECT * FROM t"),
        Step("SET SESSION query_max_run_time = '1s'", fails="does not run SET"),
    ],
    "definitions": [
        "CREATE TABLE @.t (id integer NOT NULL COMMENT 'Key', day date, tags array(varchar)) COMMENT 'Some' "
        "WITH (partitioning = ARRAY['month(day)'])",
        bad("CREATE TABLE @.t (id integer)"),
        "CREATE TABLE IF NOT EXISTS @.t (id integer)",
        Step('CREATE TABLE @."../t" (id integer)', fails="cannot name a table"),
        "INSERT INTO @.t VALUES (1, DATE '2025-01-01', ARRAY['a'])",
        bad("INSERT INTO @.t (day) VALUES DATE '2025-01-01'"),
        "ALTER TABLE @.t ADD COLUMN price decimal(10,2)",
        "ALTER TABLE @.t RENAME COLUMN tags TO labels",
        "ALTER TABLE @.t ALTER COLUMN id SET DATA TYPE bigint",
        "COMMENT ON COLUMN @.t.price IS 'It''s net'",
        "COMMENT ON TABLE @.t IS 'Other'",
        "DESCRIBE @.t",
        "CREATE TABLE @.copy AS SELECT id, labels FROM @.t",
        "ALTER TABLE @.copy DROP COLUMN id",
        "ALTER TABLE @.copy RENAME TO @.labels",
        "SELECT * FROM @.labels",
        "CREATE OR REPLACE TABLE @.labels AS SELECT 'new' AS label",
        "SELECT * FROM @.labels",
        "SHOW TABLES FROM @",
        "SHOW SCHEMAS LIKE 'none%'",
        bad("DROP SCHEMA @"),
        "DROP TABLE @.labels",
        bad("DROP TABLE @.labels"),
        "SHOW TABLES FROM @ LIKE '%'",
    ],
    "row changes": [
        *[Step("CREATE TABLE @.t AS SELECT * FROM (VALUES (1, 10), (2, 20), (3, NULL)) v(id, n)", "new")] * 2,
        *[Step("INSERT INTO @.t VALUES (4, 40)", "insert")] * 2,
        *[Step("UPDATE @.t SET n = n + 1 WHERE n > 10", "update")] * 2,
        *[Step("DELETE FROM @.t WHERE id = (SELECT min(id) FROM @.t)", "delete")] * 2,
        "MERGE INTO @.t t USING (VALUES (2, 0), (4, NULL), (5, 50)) s(id, n) ON t.id = s.id "
        "WHEN MATCHED AND s.n IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n "
        "WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.n)",
        bad("MERGE INTO @.t t USING (VALUES 2, 2) s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 1"),
        bad("INSERT INTO @.t VALUES ('six', 60)"),
        ALL,
        Step("DELETE FROM @.t", "empty"),
        "INSERT INTO @.t VALUES (7, 70)",
        Step("DELETE FROM @.t", "empty"),
    ],
    "views": [
        "CREATE TABLE @.t AS SELECT * FROM (VALUES 1, 2) v(id)",
        "CREATE VIEW @.v AS SELECT id * 2 AS twice FROM @.t",
        "SELECT * FROM @.v WHERE twice > 2",
        "DESCRIBE @.v",
        "SHOW TABLES FROM @",
        into("SELECT twice AS id FROM @.v", write="append"),
        "DROP VIEW @.v",
        bad("SELECT * FROM @.v"),
    ],
    "replace and append": [
        into(f"SELECT {STORED_TYPES}, NULL AS nothing, JSON '{{\"a\":1}}' AS document"),
        ALL,
        into("SELECT 1 AS id, 'a' AS name; -- The end."),
        *[into("SELECT BIGINT '2' AS ID, 1.5 AS price, NULL AS name", "one", write="append")] * 2,
        into("SELECT 'x' AS id", write="append", fails="the table has long and the source string"),
        into("SELECT 1", fails="Column 1 of the query has no name"),
        into("SELECT 1 AS a, 2 AS a", fails="two columns of this name"),
        into("SELECT INTERVAL '1' DAY AS a", fails="Iceberg has no interval day to second"),
        into("SELECT 1 / (id - 2) AS id FROM @.t", fails=True),
        into("SELECT * FROM @.t WHERE false", write="append"),
        "SHOW TABLES FROM @",
    ],
    "replace where": [
        into("SELECT * FROM (VALUES (1, 'a'), (2, 'b'), (NULL, 'c')) v(day, name)", where="name > ''"),
        into("SELECT 2 AS day, 'B' AS name, true AS added", where="t.day >= 2 -- Later days."),
        into(
            "SELECT 1 AS day", where="day = 2", fails="1 of the query's 1 rows lie outside `where: day = 2`"
        ),
        ALL,
        into("SELECT 1 AS day WHERE false", where="day = 1"),
        "SHOW TABLES FROM @",
    ],
    "upsert by a double": [
        into("SELECT * FROM (VALUES (nan(), 1), (0e0, 1), (0.1e0, 1)) v(k, n)"),
        into("SELECT * FROM (VALUES (nan(), 2), (-0e0, 2)) v(k, n)", write="upsert", key=["k"]),
    ],
    "upsert": [
        "CREATE TABLE @.t (a bigint, b varchar, n integer) WITH (partitioning = ARRAY['b'])",
        "INSERT INTO @.t VALUES (1, 'x', 1), (2, 'x', 2), (3, 'x', 3), (1, 'y z', 4), (NULL, 'x', 5)",
        "DELETE FROM @.t WHERE n = 3",
        into(
            "SELECT * FROM (VALUES (1, 'x', 10, 0), (1, 'y z', 40, 0), (9, 'w', 90, 0)) v(a, b, n, more)",
            write="upsert",
            key=["a", "B"],
        ),
        into("SELECT * FROM @.t WHERE a = 1", write="upsert", key=["a"], fails="2 rows with a = 1"),
        into("SELECT * FROM @.t WHERE n = 5", write="upsert", key=["a"], fails="key column a is NULL"),
        into("SELECT 1 AS a", write="upsert", key=["a"], fails="an upsert replaces whole rows"),
        into("SELECT 1 AS a", write="upsert", key=["z"], fails="key column z is not among a"),
    ],
}


def outcome(engine, schema, step):
    sql = step.sql.replace("@", schema)
    if step.into is not None:
        return engine.write_into(sql, Into(table=f"{schema}.t", **step.into), write_id=step.write_id).rows
    with engine.execute(sql, write_id=step.write_id) as answer:
        table = answer.batches.read_all()
        values = sorted(map(repr, zip(*(column.to_pylist() for column in table.columns), strict=True)))
        return answer.columns, table.schema, values, answer.written and answer.written.rows


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_both_engines_agree(embedded, on_trino, scenario):
    schemas = {engine: f"warehouse.{unique('s')}" for engine in (on_trino, embedded)}
    for engine, schema in schemas.items():
        rows(engine, f"CREATE SCHEMA {schema}")
    for step in (Step(each) if isinstance(each, str) else each for each in SCENARIOS[scenario]):
        if step.fails:
            for engine, schema in schemas.items():
                with pytest.raises(SqlError) as failure:
                    outcome(engine, schema, step)
                assert step.fails is True or step.fails in str(failure.value), step
        else:
            first, second = (outcome(engine, schema, step) for engine, schema in schemas.items())
            assert first == second, step
    if scenario != "values":
        first, *others = (
            outcome(engine, schema, Step(ALL)) for engine in schemas for schema in schemas.values()
        )
        assert others == [first] * 3, "each engine reads what the other wrote"


@pytest.mark.parametrize("which", ["embedded", "on_trino"])
def test_history_time_travel_and_rollback(request, schema, which):
    engine, table = request.getfixturevalue(which), f"{schema}.t"
    rows(engine, f"CREATE TABLE {table} AS SELECT 1 AS id")
    rows(engine, f"INSERT INTO {table} VALUES 2", "run")
    history = f'SELECT snapshot_id, parent_id, operation, committed_at FROM {schema}."t$snapshots" ORDER BY 4'
    (first, *_), (second, parent, operation, _) = rows(engine, history)
    assert (parent, operation) == (first, "append")
    for sql in (history, f"SELECT * FROM {table} FOR VERSION AS OF {first}"):
        ours, trinos = (
            outcome(request.getfixturevalue(each), "", Step(sql)) for each in ("embedded", "on_trino")
        )
        assert ours == trinos

    rows(engine, f"ALTER TABLE {table} EXECUTE rollback_to_snapshot({first})")
    assert rows(engine, f"SELECT * FROM {table}") == [(1,)]
    assert rows(engine, f"INSERT INTO {table} VALUES 3", "run") == [(1,)], "the rollback undid this write id"
    engine.write_into("SELECT 'other' AS name", Into(table=table))
    rows(engine, f"ALTER TABLE {table} EXECUTE rollback_to_snapshot({second})")
    assert rows(engine, f"SELECT id FROM {table} ORDER BY 1") == [(1,), (2,)]
    with pytest.raises(SqlError, match="has no snapshot 5"):
        rows(engine, f"ALTER TABLE {table} EXECUTE rollback_to_snapshot(5)")


def test_a_write_id_counts_on_the_other_engine(embedded, on_trino, schema):
    rows(on_trino, f"CREATE TABLE {schema}.t (id integer)")
    for write_id, engines in {"a": (embedded, on_trino), "b": (on_trino, embedded)}.items():
        counts = [rows(engine, f"INSERT INTO {schema}.t VALUES 1", write_id) for engine in engines]
        assert counts == [[(1,)], [(0,)]]


def test_the_example_bundle_gives_the_same_tables(shared, embedded, on_trino):
    bundle = Path(airflow_nova.__file__).parent / "examples" / "shop"
    for target, trino_url in {"demo": "", "prod": shared.trino_url}.items():
        environment = os.environ | {
            "NOVA_HOME": str(shared.home),
            "AIRFLOW__NOVA__CATALOG_URL": shared.catalog_url,
            "AIRFLOW__NOVA__CATALOG_CREDENTIAL": shared.catalog_credential,
            "AIRFLOW__NOVA__TRINO_URL": trino_url,
        }
        command = [Path(sys.executable).with_name("nova"), "run", bundle, "-t", target]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    for table in ("bronze.orders", "bronze.products", "gold.revenue"):
        first, *others = (
            outcome(engine, "", Step(f"SELECT * FROM {prefix}_{table}"))
            for engine in (embedded, on_trino)
            for prefix in ("demo", "shop")
        )
        assert first[2]
        assert others == [first] * 3
