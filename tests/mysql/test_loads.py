"""From MySQL into Iceberg, through the whole load."""

import random
from contextlib import closing

import pytest

from tests.ingest.loading import Port, commits, ingest, lake_rows
from tests.support.mysql import run

pytestmark = pytest.mark.usefixtures("settings")


def load(mysql, replication="standard", write=None, reload=(), **options):
    source = {"connection": "shop", "replication": replication}
    [result] = ingest(Port(mysql.connection), {"t": options}, write, source, reload=reload)
    assert not result.error


def test_a_cursor_misses_no_late_commit_and_no_zero_date(mysql):
    mysql.execute("""
        CREATE TABLE t (id int PRIMARY KEY, updated_at timestamp NOT NULL);
        INSERT INTO t VALUES (1, '2024-01-01')
    """)
    load(mysql, read="incremental")
    with closing(mysql.session()) as late:
        run(late, "BEGIN; INSERT INTO t VALUES (2, '2024-01-02')")
        mysql.execute("SET sql_mode = ''; INSERT INTO t VALUES (3, '2024-01-09'), (4, 0)")
        load(mysql, read="incremental")
        late.commit()
    load(mysql, read="incremental")
    assert lake_rows("id") == [(1,), (2,), (3,), (4,)]


def test_a_mirror_follows_rows_and_schema_changes(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, v int) SELECT seq id, 0 v FROM seq_1_to_20")
    chance = random.Random(7)
    writes = (
        "REPLACE INTO t (id, v) VALUES ({0}, {1})",
        "UPDATE t SET v = v + 1 WHERE id > {0}",
        "UPDATE IGNORE t SET id = {1} WHERE id = {0}",
        "DELETE FROM t WHERE id = {0}",
    )
    load(mysql, "cdc")
    for event in ("FLUSH BINARY LOGS", "TRUNCATE t", "ALTER TABLE t DROP v, ADD v int DEFAULT 5"):
        batch = [chance.choice(writes).format(*chance.sample(range(30), 2)) for _ in range(40)]
        mysql.execute("; ".join([*batch[:20], event, *batch[20:]]))
        load(mysql, "cdc")
        assert lake_rows("id", "v") == mysql.execute("SELECT id, v FROM t ORDER BY id")
    before = commits()
    load(mysql, "cdc")
    assert commits() == before


def test_a_mirror_whose_log_was_purged_loses_the_deleted_row(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    load(mysql, "cdc")
    mysql.execute("DELETE FROM t WHERE id = 1; FLUSH BINARY LOGS")
    while len(files := mysql.execute("SHOW BINARY LOGS")) > 1:
        mysql.execute("PURGE BINARY LOGS TO %s", [files[-1][0]])
    load(mysql, "cdc")
    assert lake_rows("id") == [(2,)]


def test_an_event_log_gains_a_column(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    load(mysql, "cdc", "append")
    mysql.execute("INSERT INTO t VALUES (2); ALTER TABLE t ADD v int; UPDATE t SET v = 7 WHERE id = 1")
    load(mysql, "cdc", "append")
    changes = [row[1:] for row in lake_rows("_nova_sequence", "_nova_op", "id", "v")]
    assert changes == [("insert", 1, None), ("insert", 2, None), ("update", 1, 7)]


def test_an_event_log_takes_its_changes_before_a_reload(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0)")
    load(mysql, "cdc", "append")
    mysql.execute("UPDATE t SET v = 1; UPDATE t SET v = 2")
    load(mysql, "cdc", "append", reload=["t"])
    events = [event[1:] for event in lake_rows("_nova_sequence", "_nova_op", "v")]
    assert events == [("insert", 0), ("update", 1), ("update", 2), ("truncate", None), ("insert", 2)]
