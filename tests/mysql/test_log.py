import random
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest

from airflow_nova.errors import ConfigError
from airflow_nova.providers.change_log import COMMITTED_AT, OP, POSITION, Changes, Reached
from airflow_nova.providers.mysql.binlog import log as log_module
from airflow_nova.providers.mysql.binlog import pending, rows
from tests.mysql.reading import Follow, following, read_table
from tests.support.mysql import ROW_BINLOG, run, running_mysql

REPLICATION = "REPLICATION SLAVE, REPLICATION CLIENT ON *.*"


@pytest.fixture
def follow(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE u LIKE t")
    return Follow(mysql, ["t", "u"])


@contextmanager
def global_setting(mysql, name, value):
    [(before,)] = mysql.execute(f"SELECT @@global.{name}")
    mysql.execute(f"SET GLOBAL {name} = %s", [value])
    try:
        yield
    finally:
        mysql.execute(f"SET GLOBAL {name} = %s", [before])


def lost(follow, database=None):
    with following(database or follow.database, ["t"], {"t": follow.positions["t"]}) as log:
        return log.lost


def test_changes_come_in_order_and_once(mysql, follow, mysql_server):
    other = mysql_server.create_database()
    mysql.execute(f"""
        INSERT INTO t VALUES (1, 1), (2, NULL); INSERT INTO u VALUES (7, 7); FLUSH BINARY LOGS;
        CREATE TABLE {other.name}.t LIKE t; INSERT INTO {other.name}.t VALUES (9, 9);
        DROP DATABASE {other.name};
        UPDATE t SET v = 5, id = if(id = 1, 3, id); DELETE FROM t WHERE id = 2;
        BEGIN; INSERT INTO t VALUES (8, 8); ROLLBACK
    """)
    assert follow.story() == {
        "t": [
            *[("insert", 1, 1), ("insert", 2, None)],
            *[("delete", 1, 1), ("insert", 3, 5), ("update", 2, 5)],
            ("delete", 2, 5),
        ],
        "u": [("insert", 7, 7)],
    }
    assert follow.read() == [Reached(follow.positions["t"])]


def test_each_table_starts_at_its_own_position(mysql, follow):
    mysql.execute("INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (1, 1); TRUNCATE u; ALTER TABLE u FORCE")
    follow.snapshot("u")
    mysql.execute("INSERT INTO u VALUES (2, 2)")
    assert follow.story() == {"t": [("insert", 1, 1)], "u": [("insert", 2, 2)]}


def test_a_read_stops_where_the_log_ended_when_it_began(mysql, follow):
    mysql.execute("INSERT INTO t VALUES (1, 1); TRUNCATE u")
    with following(mysql, follow.positions) as log:
        events = log.read(follow.positions)
        next(events)
        mysql.execute("INSERT INTO t VALUES (2, 2)")
        *_, reached = events
    follow.positions = dict.fromkeys(follow.positions, reached.position)
    assert follow.story() == {"t": [("insert", 2, 2)]}


def test_a_change_says_where_and_when_it_was_committed(mysql, follow):
    file, offset, *_ = mysql.execute("SHOW MASTER STATUS")[0]
    mysql.execute("SET timestamp = 1700000000; INSERT INTO t VALUES (1, 1)")
    [change] = follow.changes().to_pylist()
    assert change[POSITION] == f"{file}:{offset}"
    assert change[COMMITTED_AT] == datetime.fromtimestamp(1_700_000_000, UTC)


@pytest.mark.parametrize("by_lock", [False, True])
def test_a_snapshot_and_the_log_meet_exactly_under_writes(mysql, monkeypatch, by_lock):
    monkeypatch.setattr(log_module, "is_mariadb", lambda session: not by_lock)
    mysql.execute("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v int)")
    stop = threading.Event()

    def write(seed):
        chance = random.Random(seed)
        with closing(mysql.session()) as session:
            while not stop.is_set():
                run(
                    session, f"BEGIN; INSERT INTO t (v) VALUES (1); DO sleep({chance.random() / 500}); COMMIT"
                )

    writers = [threading.Thread(target=write, args=[seed]) for seed in range(3)]
    for writer in writers:
        writer.start()
    try:
        follows = [Follow(mysql) for _ in range(10)]
    finally:
        stop.set()
        for writer in writers:
            writer.join()
    everything = read_table(mysql)["id"].to_pylist()
    assert len(follows[0].snapshots["t"]) < len(follows[-1].snapshots["t"])
    for follow in follows:
        logged = [change[1] for change in follow.story().get("t", [])]
        assert sorted(follow.snapshots["t"]["id"].to_pylist() + logged) == everything


def test_a_large_transaction_comes_in_parts_and_is_reached_only_whole(mysql, follow, monkeypatch):
    monkeypatch.setattr(pending, "BATCH_BYTES", 20_000)
    monkeypatch.setattr(rows, "BATCH_VALUES", 1002)
    mysql.execute(
        "INSERT INTO t SELECT seq, seq FROM seq_1_to_5000; UPDATE t SET id = -id; INSERT INTO u SELECT 1, 1"
    )
    counts, total = [], 0
    for event in follow.read():
        if isinstance(event, Changes):
            assert len(event.batch) <= 502
            assert event.batch[OP][-1].as_py() == "insert"
            total += len(event.batch)
        else:
            counts.append(total)
    assert counts == [5000, 15_000, 15_001]


def test_large_and_generated_values_are_whole_after_an_update(mysql):
    mysql.execute("""
        CREATE TABLE t (id int PRIMARY KEY, a int, doc longtext UNIQUE, secret int,
            b int AS (a * 2) STORED, c int AS (a * 3) VIRTUAL, d int INVISIBLE DEFAULT 4)
    """)
    follow, doc = Follow(mysql, exclude=["secret"]), random.Random(1).randbytes(50_000).hex()
    mysql.execute(
        "INSERT INTO t (id, a, doc) VALUES (1, 1, %s); UPDATE t SET a = 5; UPDATE t SET doc = NULL", [doc]
    )
    assert follow.story()["t"] == [
        ("insert", 1, 1, doc, 2, 3, 4),
        ("update", 1, 5, doc, 10, 15, 4),
        ("update", 1, 5, None, 10, 15, 4),
    ]


def test_the_server_zone_changes_no_time(mysql):
    with global_setting(mysql, "time_zone", "+09:00"):
        mysql.execute("""
            CREATE TABLE t (id int PRIMARY KEY, s timestamp NULL, d datetime, n int);
            INSERT INTO t VALUES (1, '2024-05-06 12:00', '2024-05-06 12:00', 0)
        """)
        follow = Follow(mysql)
        mysql.execute("UPDATE t SET n = 1")
        expected = [{"s": datetime(2024, 5, 6, 3, tzinfo=UTC), "d": datetime(2024, 5, 6, 12)}]
        for table in (follow.snapshots["t"], follow.changes()):
            assert table.select(["s", "d"]).to_pylist() == expected


def test_a_declared_key_stands_in_for_a_missing_one(mysql):
    mysql.execute("CREATE TABLE t (v int, Code varchar(9)); INSERT INTO t VALUES (1, 'a')")
    follow = Follow(mysql, key=["code"])
    mysql.execute("UPDATE t SET v = 2; UPDATE t SET code = 'A'")
    assert follow.story() == {"t": [("update", 2, "a"), ("delete", 2, "a"), ("insert", 2, "A")]}


def test_truncate(mysql, follow):
    mysql.execute(
        "INSERT INTO t VALUES (1, 1), (2, 2); /* why */ truncate table `t`; INSERT INTO t VALUES (3, 3)"
    )
    assert follow.story() == {"t": [("insert", 1, 1), ("insert", 2, 2), "Truncated", ("insert", 3, 3)]}
    mysql.execute("SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (v int); TRUNCATE t")
    assert "Truncated" not in follow.story()["t"]


def test_rows_come_as_they_were_logged_around_a_schema_change(mysql, follow):
    mysql.execute("""
        INSERT INTO t VALUES (1, -1); CREATE INDEX i ON u (v); ALTER TABLE u ADD INDEX j (v, id), DROP KEY i;
        ALTER TABLE t DROP v, ADD tier int unsigned NOT NULL DEFAULT 5, ADD u text;
        INSERT INTO t VALUES (2, 4000000000, 'x')
    """)
    assert follow.story() == {"t": [("insert", 1, -1), "Altered", ("insert", 2, 4_000_000_000, "x")]}
    mysql.execute("CREATE TABLE new LIKE t; RENAME TABLE t TO old, new TO t; DROP TABLE u")
    assert follow.story() == {"t": ["Altered"], "u": ["Altered"]}


@pytest.mark.parametrize(
    ("setting", "write"),
    [
        ("binlog_row_image = MINIMAL", "UPDATE t SET v = 2"),
        ("binlog_row_image = MINIMAL", "DELETE FROM t"),
        ("binlog_format = STATEMENT", "UPDATE t SET v = 2"),
        ("binlog_format = STATEMENT", "LOAD DATA LOCAL INFILE '{file}' INTO TABLE t"),
    ],
)
def test_a_session_that_logs_less_stops_only_its_table(mysql, follow, tmp_path, setting, write):
    (tmp_path / "rows").write_text("5\t5\n")
    mysql.execute(f"INSERT INTO t VALUES (1, 1); SET {setting}; {write.format(file=tmp_path / 'rows')}")
    mysql.execute("INSERT INTO t VALUES (3, 3); INSERT INTO u VALUES (3, 3)")
    story = follow.story()
    assert f"keep {setting.split()[0]} = " in story["t"][-1]
    assert story["u"][-1] == ("insert", 3, 3)


def test_a_statement_may_write_through_a_trigger(mysql, follow):
    mysql.execute("""
        CREATE TABLE other (v int);
        CREATE TRIGGER copy AFTER INSERT ON other FOR EACH ROW INSERT INTO t SET id = 1;
        SET binlog_format = STATEMENT; INSERT INTO other VALUES (1)
    """)
    assert follow.story()["t"] == ["Gap"]


def test_rows_that_cannot_be_read_stop_their_table(mysql, follow):
    with global_setting(mysql, "binlog_row_metadata", "MINIMAL"):
        mysql.execute("INSERT INTO t VALUES (1, 1)")
    mysql.execute("ALTER TABLE u ADD doc text COMPRESSED; INSERT INTO u (id) VALUES (1)")
    story = follow.story()
    assert "set binlog_row_metadata = FULL" in story["t"][-1]
    assert "cannot read the column doc" in story["u"][-1]


def test_rows_that_were_logged_and_rolled_back(mysql, follow, monkeypatch):
    mysql.execute("CREATE TABLE plain (v int) ENGINE = MyISAM")
    undone = """
        BEGIN; INSERT INTO t VALUES ({0}, 0); SAVEPOINT `One`; INSERT INTO t VALUES (9, 9);
        INSERT INTO plain VALUES (1); ROLLBACK TO one; INSERT INTO t VALUES (-{0}, 0); COMMIT
    """
    mysql.execute(undone.format(1))
    assert any("ROLLBACK TO" in event[5] for event in events_since(follow))
    assert follow.story() == {"t": [("insert", 1, 0), ("insert", -1, 0)]}
    monkeypatch.setattr(pending, "BATCH_BYTES", 1)
    mysql.execute(undone.format(2))
    assert "Gap" in follow.story()["t"]


def events_since(follow):
    file, offset = follow.positions["t"].partition("@")[0].split(":")
    return follow.database.execute(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")


def test_xa_transactions_count_when_they_commit(mysql, follow):
    def prepared(number):
        name = f"'x{number}'"
        return f"XA START {name}; INSERT INTO t VALUES ({number}, 0); XA END {name}; XA PREPARE {name}"

    with closing(mysql.session()) as first:
        run(first, prepared(1))
        mysql.execute(f"{prepared(2)}; XA ROLLBACK 'x2'; INSERT INTO t VALUES (3, 0)")
        mysql.execute("XA START 'y'; INSERT INTO t VALUES (4, 0); XA END 'y'; XA COMMIT 'y' ONE PHASE")
        run(first, f"XA COMMIT 'x1'; {prepared(5)}")
        try:
            assert follow.story() == {"t": [("insert", 3, 0), ("insert", 4, 0), ("insert", 1, 0)]}
        finally:
            run(first, "XA COMMIT 'x5'")
    assert follow.story()["t"] == ["Gap"]


def test_compressed_events_and_files_without_checksums(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, v text)")
    follow, old, new = Follow(mysql), "a" * 300, "b" * 300
    with global_setting(mysql, "log_bin_compress", 1):
        mysql.execute(f"TRUNCATE /* {old} */ t; INSERT INTO t VALUES (1, '{old}')")
        mysql.execute(f"UPDATE t SET v = '{new}'; DELETE FROM t")
    assert sum("compressed" in event[2] for event in events_since(follow)) == 4
    with global_setting(mysql, "binlog_checksum", "NONE"):
        mysql.execute("INSERT INTO t VALUES (2, '')")
    mysql.execute("INSERT INTO t VALUES (3, '')")
    compressed = ["Truncated", ("insert", 1, old), ("update", 1, new), ("delete", 1, new)]
    assert follow.story() == {"t": [*compressed, ("insert", 2, ""), ("insert", 3, "")]}


def test_an_idle_table_moves_on_before_its_file_is_purged(mysql, follow):
    saved = follow.positions["t"]
    for statement, is_far in (("INSERT INTO u VALUES (1, 1)", False), ("FLUSH BINARY LOGS", True)):
        mysql.execute(statement)
        with following(mysql) as log:
            assert log.is_far(saved, follow.read()[-1].position) is is_far


@pytest.mark.usefixtures("mysql_server")
def test_a_position_that_is_gone(follow):
    with running_mysql(**ROW_BINLOG) as server:
        database = server.create_database()
        database.execute("CREATE TABLE t (id int PRIMARY KEY)")
        own = Follow(database)
        assert lost(follow, database)

        database.execute("FLUSH BINARY LOGS")
        assert not lost(own)
        while len(files := database.execute("SHOW BINARY LOGS")) > 1:
            database.execute("PURGE BINARY LOGS TO %s", [files[-1][0]])
        assert "no longer has binlog.000001" in lost(own)["t"]

        database.execute("DO sleep(1); RESET MASTER; INSERT INTO t SELECT seq FROM seq_1_to_5000")
        assert "begun anew" in lost(own)["t"]


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("binlog_format", "MIXED", "binlog_format = ROW"),
        ("binlog_row_image", "NOBLOB", "binlog_row_image = FULL"),
        ("binlog_row_metadata", "NO_LOG", "binlog_row_metadata = FULL"),
        ("read_only", 1, "log_slave_updates = ON"),
    ],
)
def test_settings_are_checked_first(mysql, follow, name, value, advice):
    with global_setting(mysql, name, value), pytest.raises(ConfigError, match=f"set {advice}"):
        follow.read()


def test_privileges_are_checked_first(mysql, follow):
    for partial in ("REPLICATION SLAVE ON *.*", "REPLICATION CLIENT ON *.*"):
        with pytest.raises(ConfigError, match="GRANT REPLICATION SLAVE"):
            Follow(mysql.create_user("SELECT ON t", partial))
    least = Follow(mysql.create_user("SELECT ON t", REPLICATION))
    mysql.execute("INSERT INTO t VALUES (1, 1)")
    assert least.story() == {"t": [("insert", 1, 1)]}


def test_tables_that_cannot_be_followed(mysql):
    mysql.execute("""
        CREATE TABLE t (id int PRIMARY KEY);
        CREATE TABLE restricted (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE RESTRICT);
        CREATE TABLE cascading (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON UPDATE CASCADE);
        CREATE TABLE nulling (id int KEY, p int, FOREIGN KEY (p) REFERENCES t (id) ON DELETE SET NULL);
        CREATE TABLE keyless (id int); CREATE TABLE plain (id int PRIMARY KEY) ENGINE = MyISAM;
        CREATE TABLE versioned (id int PRIMARY KEY) WITH SYSTEM VERSIONING;
        CREATE VIEW seen AS SELECT id FROM t
    """)
    causes = {
        "cascading": "has ON UPDATE CASCADE",
        "nulling": "has ON DELETE SET NULL",
        "keyless": "no primary key",
        "plain": "MyISAM",
        "versioned": "system versioned",
        "seen": "found: view",
        "missing": "does not exist",
    }
    with following(mysql.create_user("SELECT ON *", REPLICATION), ["t", "restricted", *causes]) as log:
        assert log.refused.keys() == causes.keys()
        for table, cause in causes.items():
            assert cause in str(log.refused[table])
    with following(mysql, where="id > 1") as log:
        assert "`where` cannot be applied" in str(log.refused["t"])
