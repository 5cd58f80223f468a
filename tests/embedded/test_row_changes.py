import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFileContent

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded import EmbeddedEngine, rewrites
from airflow_nova.providers.iceberg import Lake, data_files
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.resources.into import Into
from tests.iceberg.support import NAME, add_deletes, ids, live_files, parquet_files, plain_table, put, read
from tests.iceberg.test_data_files import NESTED, PRIMITIVES

MERGE = "MERGE INTO s.t USING (VALUES (1, 'x')) AS n(id, v) ON t.id = n.id"


def rows_of(settings):
    return Counter(tuple(row.values()) for row in read(settings))


def test_update_reads_the_old_row_and_casts(sql):
    sql("CREATE TABLE s.t (a integer, b bigint, d decimal(4,1), ok boolean)")
    sql("INSERT INTO s.t (a, b) VALUES (1, 2), (3, 0), (NULL, 5)")
    update = "UPDATE s.t SET a = b, b = 4 / b + a, d = 1.25, ok = a = 1 AND b > 5 WHERE a < 3"
    assert sql(update) == [(1,)]
    assert sql("SELECT * FROM s.t ORDER BY b") == [
        (3, 0, None, None),
        (2, 3, Decimal("1.3"), False),
        (None, 5, None, None),
    ]


def test_subqueries(lake, settings, sql):
    put(lake, pa.table({"id": [1, 2, 3]}))
    assert sql("UPDATE s.t SET id = (SELECT sum(o.id) FROM s.t o WHERE o.id <= t.id) WHERE s.t.id > 1") == [
        (2,)
    ]
    assert sql("DELETE FROM s.t WHERE id = (SELECT min(id) FROM s.t)") == [(1,)]
    assert ids(settings) == [3, 6]


def test_merge_takes_the_first_clause_that_fits(lake, settings, sql):
    put(lake, pa.table({"id": [1, 2, 3, 4], "n": [2**60 + 1] * 4}))
    assert sql(
        """MERGE INTO s.t old USING (VALUES 1, 2, 3, 5, 6, NULL) AS new(id) ON old.id = new.id
        WHEN MATCHED AND new.id = 1 THEN DELETE
        WHEN NOT MATCHED AND new.id > 5 THEN INSERT VALUES (new.id, 1E0)
        WHEN MATCHED AND new.id < 3 THEN UPDATE SET n = old.n + 1 / (new.id - 1)
        WHEN NOT MATCHED AND new.id > 0 THEN INSERT (id) VALUES (new.id)"""
    ) == [(4,)]
    assert rows_of(settings) == Counter([(2, 2**60 + 2), (3, 2**60 + 1), (4, 2**60 + 1), (5, None), (6, 1)])


def test_only_files_with_a_changed_row_are_rewritten(lake, settings, sql):
    put(lake, pa.table({"id": [1, 9]}))
    untouched = live_files(settings)
    put(lake, pa.table({"id": [4, 5]}))
    sql("UPDATE s.t SET id = 6 WHERE id % 5 = 0")
    assert len(live_files(settings) - untouched) == 1
    assert sql("DELETE FROM s.t WHERE id = 5") == [(0,)]
    sql("DELETE FROM s.t WHERE id % 2 = 0")
    assert live_files(settings) == untouched
    operations = [each.summary.operation.value for each in plain_table(settings).snapshots()]
    assert operations == ["append", "append", "overwrite", "delete"]


def test_a_change_of_many_partitions_leaves_one_file_in_each(settings, sql, monkeypatch):
    sql(
        "CREATE TABLE s.t WITH (partitioning = ARRAY['p']) AS "
        "SELECT p, n FROM UNNEST(sequence(1, 6)) a(p), UNNEST(sequence(1, 4)) b(n)"
    )
    for name, value in {"MAX_OPEN_FILES": 2, "ROW_GROUP_ROWS": 4, "BUFFER_BYTES": 1}.items():
        monkeypatch.setattr(data_files, name, value)
    monkeypatch.setattr(rewrites, "MAX_OPEN_FILES", 2)
    assert sql("UPDATE s.t SET n = 0 WHERE n = 2") == [(6,)]
    assert len(live_files(settings)) == 6


def test_a_change_keeps_every_type(lake, settings, sql):
    put(lake, pa.table({"id": [1, 2, 3]} | PRIMITIVES | NESTED))
    before = read(settings)
    sql("UPDATE s.t SET id = id WHERE id < 3")
    names = ", ".join(f'o."{name}"' for name in before[0])
    sql(
        f"MERGE INTO s.t USING s.t o ON t.id = o.id AND t.id > 1 "
        f"WHEN NOT MATCHED THEN INSERT VALUES ({names})"
    )
    assert sorted(read(settings), key=lambda row: row["id"]) == [before[0], *before]


def test_position_deletes_and_renamed_columns(lake, settings, sql):
    put(lake, pa.table({"id": [1, 2, 3, 4], "a": list("abcd")}))
    [file] = live_files(settings)
    add_deletes(settings, pa.table({"file_path": [file], "pos": [1]}), DataFileContent.POSITION_DELETES)
    sql("ALTER TABLE s.t RENAME COLUMN a TO b")
    sql("ALTER TABLE s.t ADD COLUMN a varchar")
    assert sql("UPDATE s.t SET a = b WHERE id < 4") == [(2,)]
    assert rows_of(settings) == Counter([(1, "a", "a"), (3, "c", "c"), (4, "d", None)])


def test_a_change_is_applied_once_for_its_write_id(lake, settings, sql):
    put(lake, pa.table({"id": [1]}))
    assert [sql("UPDATE s.t SET id = id + 1", write_id=run)[0][0] for run in "aab"] == [1, 0, 1]
    assert ids(settings) == [3]


def test_a_refused_change_leaves_the_table_and_its_folder_alone(settings, sql):
    sql("CREATE TABLE s.t (id integer NOT NULL, v varchar)")
    sql("INSERT INTO s.t VALUES (1, 'a'), (2, 'b')")
    files = parquet_files(settings)
    for statement, message in {
        "UPDATE s.t SET id = NULL WHERE id = 2": "id is NOT NULL",
        "UPDATE s.t SET id = '1'": "the table has integer and the query varchar",
        "UPDATE s.t SET id = 1 / (id - 2)": "Division by zero",
        "UPDATE s.t SET id = 3000000000": "3000000000",
        "UPDATE s.t SET nope = 1": "has no column nope",
        "UPDATE s.t SET id = 1, id = 2": "two columns named id",
        "UPDATE s.t SET id = max(id)": "cannot use an aggregate",
        "DELETE FROM s.t WHERE id": "(?i)boolean",
        "DELETE FROM s.u": "does not exist",
        'DELETE FROM s."t$files"': "does not exist",
        f"{MERGE} + 9 WHEN NOT MATCHED THEN INSERT (v) VALUES (n.v)": "id is NOT NULL",
        f"{MERGE} WHEN NOT MATCHED THEN INSERT VALUES (n.id)": "inserts 2 columns",
        f"{MERGE} WHEN MATCHED THEN UPDATE SET v = v": "ambiguous",
        "MERGE INTO s.t USING (VALUES 1, 1) n(id) ON t.id = n.id WHEN MATCHED THEN DELETE": "more than",
    }.items():
        with pytest.raises(SqlError, match=message):
            sql(statement)
    assert rows_of(settings) == Counter([(1, "a"), (2, "b")])
    assert parquet_files(settings) == files


@pytest.mark.parametrize("step", ["__init__", "commit_rewrite"])
@pytest.mark.parametrize("is_upsert", [False, True])
def test_a_commit_from_outside_means_reading_again(lake, settings, engine, sql, monkeypatch, step, is_upsert):
    put(lake, pa.table({"id": [1], "n": [0]}))
    original, pending = getattr(TableWrite, step), [pa.table({"id": [1], "n": [10]})]

    def after_another_tool(*arguments):
        while pending:
            plain_table(settings).overwrite(pending.pop())
        return original(*arguments)

    monkeypatch.setattr(TableWrite, step, after_another_tool)
    if is_upsert:
        engine.write_into("SELECT id, n + 1 AS n FROM s.t", Into(table=str(NAME), write="upsert", key=["id"]))
    else:
        sql("UPDATE s.t SET n = n + 1")
    assert read(settings) == [{"id": 1, "n": 11}]


def write_twice(settings, number):
    engine = EmbeddedEngine(Lake(settings), settings)
    for statement in (
        "UPDATE s.t SET n = n + 1 WHERE id = 0",
        "INSERT INTO s.t SELECT max(id) + 1, 0 FROM s.t",
    ):
        with engine.execute(statement, write_id=f"{number} {statement}"):
            pass


OTHER_PROCESS = """
from concurrent.futures import ThreadPoolExecutor
from airflow_nova.settings import Settings
from tests.embedded.test_row_changes import write_twice
print(flush=True)
with ThreadPoolExecutor(10) as pool:
    list(pool.map(write_twice, [Settings.load()] * 10, range(10, 20)))
"""


def test_twenty_writers_in_two_processes_lose_no_update(lake, settings, pytestconfig):
    put(lake, pa.table({"id": [0], "n": [0]}))
    command = [sys.executable, "-c", OTHER_PROCESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=pytestconfig.rootpath) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(10) as pool:
            list(pool.map(write_twice, [settings] * 10, range(10)))
    assert other.returncode == 0
    assert rows_of(settings) == Counter([(0, 20), *((number, 0) for number in range(1, 21))])


def values(rows):
    return "VALUES " + ", ".join(map(str, rows)).replace("None", "NULL")


def random_step(rng, model):
    """A statement, the rows that the table has after it, and how many it changes."""
    new = [
        (key, rng.choice(["a", "ab", "b", None]), rng.choice([-1, 0, 5, None]))
        for key in rng.sample(range(8), 4)
    ]
    bound = rng.randrange(8)
    condition, holds = rng.choice(
        [
            (f"id < {bound}", lambda row: row[0] < bound),
            ("k = 'a' OR n IS NULL", lambda row: row[1] == "a" or row[2] is None),
            ("NOT (n > 0)", lambda row: row[2] is not None and row[2] <= 0),
        ]
    )
    hits, rest = [row for row in model if holds(row)], [row for row in model if not holds(row)]
    match rng.choice(["insert", "update", "delete", "merge"]) if model else "insert":
        case "insert":
            return f"INSERT INTO s.t {values(new)}", model + new, len(new)
        case "delete":
            return f"DELETE FROM s.t WHERE {condition}", rest, len(hits)
        case "update":
            updated = [(7 - key, "b", None if n is None else n + key) for key, _, n in hits]
            return (
                f"UPDATE s.t SET id = 7 - id, k = 'b', n = n + id WHERE {condition}",
                rest + updated,
                len(hits),
            )
    source = {row[0]: row for row in new}
    updated = [(key, source[key][1], n) for key, _, n in rest if key in source]
    inserted = [row for row in new if row[0] not in {old[0] for old in model}]
    statement = (
        f"MERGE INTO s.t USING ({values(new)}) AS s(key, k2, n2) ON id = key "
        f"WHEN MATCHED AND ({condition}) THEN DELETE WHEN MATCHED THEN UPDATE SET k = k2 "
        "WHEN NOT MATCHED THEN INSERT VALUES (key, k2, n2)"
    )
    unmatched = [row for row in model if row[0] not in source]
    return statement, unmatched + updated + inserted, len(model) - len(unmatched) + len(inserted)


@pytest.mark.parametrize(
    ("seed", "layouts"), [(0, ["", ""]), (1, ["'k'", "'bucket(id, 2)'"]), (2, ["'truncate(k, 1)', 'n'", ""])]
)
def test_random_changes_follow_a_model(settings, sql, seed, layouts):
    rng, model = random.Random(seed), []
    sql("CREATE TABLE s.t (id integer, k varchar, n bigint)")
    for layout in layouts:
        sql(f"ALTER TABLE s.t SET PROPERTIES partitioning = ARRAY[{layout}]")
        for _ in range(8):
            statement, model, count = random_step(rng, model)
            assert sql(statement) == [(count,)], statement
            assert rows_of(settings) == Counter(model), statement


def test_a_row_that_holds_null_never_decides_a_delete_through_in(sql):
    sql("CREATE TABLE s.a AS SELECT * FROM (VALUES (1, 'a'), (2, NULL), (3, 'c')) AS t (k, v)")
    delete = "DELETE FROM s.a WHERE k IN (SELECT k FROM s.a WHERE (k, v) IN (SELECT k, v FROM s.a WHERE {}))"
    with pytest.raises(SqlError, match="use EXISTS"):
        sql(delete.format("k < 3"))
    sql(delete.format("k <> 2"))
    assert sql("SELECT k FROM s.a") == [(2,)]


def test_a_second_match_that_no_when_takes_is_no_duplicate(sql):
    sql("CREATE TABLE s.m AS SELECT 1 AS id, 1 AS version")
    sql(
        "MERGE INTO s.m t USING (VALUES (1, 0), (1, 2)) n (id, version) ON t.id = n.id "
        "WHEN MATCHED AND n.version > t.version THEN UPDATE SET version = n.version"
    )
    assert sql("SELECT version FROM s.m") == [(2,)]


def test_a_partition_past_the_year_9999_is_refused(sql):
    with pytest.raises(SqlError, match="years 1 to 9999"):
        sql("CREATE TABLE s.k WITH (partitioning = ARRAY['day(t)']) AS SELECT from_unixtime(1700000000123) t")
