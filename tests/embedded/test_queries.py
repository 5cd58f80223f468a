import math
from concurrent.futures import ThreadPoolExecutor, wait

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.manifest import DataFileContent
from pyiceberg.types import LongType

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded import EmbeddedEngine
from airflow_nova.providers.embedded.session import Session
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.settings import Settings
from tests.iceberg.support import NAME, add_deletes, foreign_table, ids, plain_table, put, read
from tests.iceberg.test_data_files import NESTED, PRIMITIVES

ENDLESS = "SELECT sum(a.id * b.id % (c.id + 1)) AS n FROM s.t a, s.t b, s.t c"


def test_columns_have_trinos_names_and_types(engine):
    with engine.execute("SELECT 1, 2 AS a, 3 AS a") as answer:
        assert answer.columns == [Column("_col0", "integer"), Column("a", "integer"), Column("a", "integer")]
        assert answer.batches.read_all().column_names == ["_col0", "a", "a"]
        assert answer.written is None


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("VALUES 1, 2", [(1,), (2,)]),
        ("SELECT max(id) FROM Warehouse.S.T;", [(2,)]),
        ("WITH t AS (SELECT id + 1 AS id FROM s.t) SELECT id FROM t EXCEPT SELECT id FROM s.t", [(3,)]),
        ("SELECT count(*) FROM s.t a JOIN s.t b ON a.id <= b.id", [(3,)]),
    ],
)
def test_queries(lake, sql, query, expected):
    put(lake, pa.table({"id": [1, 2]}))
    assert sql(query) == expected


def test_every_type_survives_a_copy(lake, settings, engine, sql):
    put(lake, pa.table(PRIMITIVES | NESTED))
    sql("CREATE TABLE s.copy AS SELECT * FROM s.t")
    assert read(settings, "s.copy") == read(settings)
    with engine.execute("SELECT * FROM s.copy") as answer:
        types = dict(answer.columns)
    assert [types[name] for name in ("small", "money", "instant", "clock", "uid", "blob", "point")] == [
        "integer",
        "decimal(9,2)",
        "timestamp(6) with time zone",
        "time(6)",
        "uuid",
        "varbinary",
        "row(x integer, tags array(varchar))",
    ]


def test_an_empty_table_has_its_columns(lake, engine):
    put(lake, pa.table(PRIMITIVES | NESTED).slice(0, 0))
    with engine.execute("SELECT * FROM s.t") as answer:
        rows = answer.batches.read_all()
    assert (rows.num_rows, rows.column_names) == (0, [*PRIMITIVES, *NESTED])


def test_columns_are_found_by_id(lake, settings, sql):
    put(lake, pa.table({"a": [1], "b": [2], "c": [3], "at": [[{"x": 4, "y": 5}]]}))
    table = plain_table(settings)
    table.update_schema().rename_column("a", "file_index").rename_column("at.element.x", "z").commit()
    table.update_schema().rename_column("b", "A").rename_column("at.element.y", "x").commit()
    table.update_schema().delete_column("c").commit()
    table.update_schema().add_column("c", LongType()).commit()
    assert sql("SELECT file_index, a, c, at FROM s.t") == [(1, 2, None, [{"z": 4, "x": 5}])]


def test_added_files_without_field_ids(lake, settings, sql, tmp_path):
    rows = pa.table({"id": [1], "at": [[{"x": 4}]], "m": NESTED["map"][:1]})
    pq.write_table(rows, tmp_path / "added.parquet")
    table = foreign_table(settings, rows.schema)
    table.add_files([f"file://{tmp_path}/added.parquet"])
    put(lake, rows)
    table.refresh().update_schema().rename_column("id", "key").add_column("new", LongType()).commit()
    assert (
        sql("SELECT key, at, m, new FROM s.t") == [(1, [{"x": 4}], [("k", {"x": 1, "tags": []})], None)] * 2
    )


def test_statistics_do_not_hide_nan(lake, sql):
    put(lake, pa.table({"id": [1, 2], "v": [1.0, math.nan]}))
    assert sql("SELECT id FROM s.t WHERE v <> 1") == [(2,)]


def test_position_deletes_apply_to_queries_and_rewrites(lake, settings, engine, sql):
    put(lake, pa.table({"id": [1, 2, 3]}))
    [task] = plain_table(settings).scan().plan_files()
    put(lake, pa.table({"id": [4, 5]}))
    add_deletes(
        settings, pa.table({"file_path": [task.file.file_path], "pos": [1]}), DataFileContent.POSITION_DELETES
    )
    assert sql("SELECT id FROM s.t ORDER BY id") == [(1,), (3,), (4,), (5,)]
    assert sql("SELECT count(*) FROM s.t WHERE id > 1") == [(3,)]
    for key in (4, 3):
        engine.write_into(f"SELECT {key} AS id", Into(table=str(NAME), write="upsert", key=["id"]))
        assert ids(settings) == [1, 3, 4, 5]


def test_equality_deletes_are_refused_until_a_replace(lake, settings, sql):
    put(lake, pa.table({"id": [1, 2]}))
    add_deletes(settings, pa.table({"id": [1]}), DataFileContent.EQUALITY_DELETES)
    with pytest.raises(SqlError, match=r"warehouse\.s\.t has equality deletes"):
        sql("SELECT * FROM s.t")
    put(lake, pa.table({"id": [1]}), "replace")
    assert sql("SELECT * FROM s.t") == [(1,)]


def test_a_home_with_odd_characters(tmp_path):
    settings = Settings(home=tmp_path / "it's [a] hôme*" / "id=7 %41")
    engine = EmbeddedEngine(Lake(settings), settings)
    engine.write_into("SELECT 1 AS id", Into(table=str(NAME)))
    with engine.execute("SELECT * FROM s.t") as answer:
        assert answer.batches.read_all().to_pylist() == [{"id": 1}]
    assert (settings.lake_dir / "catalog.db").exists()


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT * FROM t", r"write warehouse\.<schema>\.t"),
        ("SELECT * FROM s.tt", r"warehouse\.s\.tt does not exist; did you mean t\?"),
        ("SELECT * FROM x.t", r"nor does schema warehouse\.x"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SET SESSION a = 1", "does not run SET"),
        ("CREATE VIEW s.v AS SELECT 1", "not an engine's"),
        ("INSERT OVERWRITE s.t SELECT 1", "OVERWRITE"),
    ],
)
def test_refusals(lake, sql, statement, message):
    put(lake, pa.table({"id": [1]}))
    with pytest.raises(SqlError, match=message):
        sql(statement)


def test_a_session_is_locked_whatever_sql_reaches_it(tmp_path):
    allowed, other = tmp_path / "allowed.txt", tmp_path / "other.txt"
    allowed.write_text("a")
    other.write_text("b")
    session = Session(frozenset([str(allowed)]), tmp_path / "scratch", None, for_write=False)
    assert session.run(f"SELECT content FROM read_text('{allowed}')") == [("a",)]
    for statement in (f"FROM read_text('{other}')", f"COPY (SELECT 1) TO '{other}'", "SET threads = 1"):
        with pytest.raises(SqlError):
            session.run(statement)
    assert other.read_text() == "b"


def test_rows_stream_and_a_late_error_is_a_sql_error(lake, engine, sql):
    put(lake, pa.table({"id": range(100_000)}))
    with engine.execute("SELECT a.id FROM s.t a, s.t b") as answer:
        assert answer.batches.read_next_batch().num_rows
    with pytest.raises(SqlError, match="has ended"):
        answer.batches.read_next_batch()
    put(lake, pa.table({"v": ["1"] * 3_000_000 + ["x"]}), "replace")
    with pytest.raises(SqlError, match="'x'"):
        sql("SELECT CAST(v AS bigint) FROM s.t")
    assert sql("SELECT 1") == [(1,)]


def test_a_sort_larger_than_memory_spills(lake, settings):
    put(lake, pa.table({"id": range(2000)}))
    engine = EmbeddedEngine(lake, settings, memory_limit="100MB")
    with engine.execute(
        "SELECT a.id, b.id, a.id + b.id, a.id - b.id FROM s.t a, s.t b ORDER BY 3, 4"
    ) as answer:
        rows = answer.batches.read_next_batch().num_rows
        assert any(path.is_file() for path in settings.scratch_dir.rglob("*"))
        assert rows + sum(batch.num_rows for batch in answer.batches) == 4_000_000
    assert not any(path.is_file() for path in settings.scratch_dir.rglob("*"))


def test_an_update_larger_than_memory_spills(lake, settings, monkeypatch):
    put(lake, pa.table({"id": range(400_000), "v": pa.repeat("", 400_000)}))
    spilled, close = [], Session.close
    monkeypatch.setattr(
        Session, "close", lambda session: (spilled.append(session.has_spilled), close(session))
    )
    engine = EmbeddedEngine(lake, settings, memory_limit="100MB")
    with engine.execute(f"UPDATE s.t SET v = CAST(id AS varchar) || '{'x' * 300}'") as answer:
        assert answer.written.rows == 400_000
    assert spilled == [True]
    assert read(settings, row_filter="id = 7") == [{"id": 7, "v": "7" + "x" * 300}]


def cancel_until_done(engine, work):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while not wait([running], 0.3).done:
            engine.cancel()
    with pytest.raises(SqlError, match="cancelled"):
        running.result()


@pytest.mark.parametrize(
    "statement",
    [ENDLESS, f"CREATE OR REPLACE TABLE s.t AS {ENDLESS}", f"DELETE FROM s.t WHERE id < ({ENDLESS})"],
)
def test_cancel_interrupts(lake, engine, sql, statement):
    put(lake, pa.table({"id": range(10_000)}))
    cancel_until_done(engine, lambda: sql(statement))
    assert sql("SELECT count(*) FROM s.t") == [(10_000,)]


def test_cancel_ends_the_wait_for_a_lock(lake, engine, sql):
    with lake.table_lock(NAME):
        cancel_until_done(engine, lambda: sql("CREATE TABLE s.t AS SELECT 1 AS id"))
