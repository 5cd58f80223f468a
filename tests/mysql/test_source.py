import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers.mysql import wire
from airflow_nova.providers.mysql.sessions import connect, fetch
from airflow_nova.providers.source import Range, SourceColumn
from airflow_nova.resources.ingest import TableOptions
from tests.mysql.reading import opened, read_table, rows_of
from tests.support.mysql import run, running_mysql
from tests.support.servers import free_port

WHOLE = TableOptions()


def ids(table):
    return sorted(table["id"].to_pylist())


def configured(database, **config):
    return database.connection.model_copy(update={"config": database.connection.config | config})


def test_tables_and_their_columns(mysql):
    mysql.execute("""
        CREATE TABLE `a%b``c` (x int, `é s` bigint unsigned, at timestamp NULL, PRIMARY KEY (`é s`, x));
        INSERT INTO `a%b``c` VALUES (1, 2, NULL);
        CREATE TABLE t (v blob); CREATE TABLE T (w date); CREATE TABLE _nova_loads (v int);
        CREATE VIEW seen AS SELECT x + 1 y FROM `a%b``c`; CREATE SEQUENCE numbers
    """)
    with opened(mysql) as source:
        assert sorted(source.discover()) == ["T", "a%b`c", "t"]
        assert "seen" in source.nameable()
        assert source.describe(["a%b`c", "t"]) == {
            "a%b`c": [
                SourceColumn("x", "int(11)", "int32", False, True),
                SourceColumn("é s", "bigint(20) unsigned", "int64", False, True),
                SourceColumn("at", "timestamp", "timestamptz", True, False),
            ],
            "t": [SourceColumn("v", "blob", "bytes", True, False)],
        }
        with source.read("a%b`c", TableOptions(exclude=["at"])) as read:
            assert (read.key, rows_of(read).to_pylist()) == (["é s", "x"], [{"x": 1, "é s": 2}])
        with pytest.raises(ConfigError, match="missing does not exist"):
            source.describe(["missing"])
    assert read_table(mysql, "seen").to_pylist() == [{"y": 2}]
    assert len(read_table(mysql)) == 0


def test_the_database_is_named_by_schema_or_connection(mysql, mysql_server):
    with pytest.raises(ConfigError, match="has no tables"), opened(mysql):
        pass
    with (
        pytest.raises(ConfigError, match=f"does not exist.*it has.*{mysql.name}"),
        opened(mysql, schema="no"),
    ):
        pass
    mysql.execute("CREATE TABLE t (id int)")
    with (
        opened(mysql) as own,
        opened(mysql_server, schema=mysql.name) as named,
        opened(mysql_server) as other,
    ):
        assert own.identity == named.identity != other.identity


@pytest.mark.parametrize("chunk_bytes", [61, 4096, wire.CHUNK_BYTES])
def test_rows_survive_any_cut(mysql, monkeypatch, chunk_bytes):
    monkeypatch.setattr(wire, "CHUNK_BYTES", chunk_bytes)
    # The values hold the mark of a row, and what the end of a reply and an error look like.
    monkeypatch.setattr(wire.secrets, "token_bytes", bytes)
    piece = bytes.fromhex("05f800000000 0500000afe00000200 0009ff282323")
    mysql.execute(
        "CREATE TABLE t AS SELECT seq id, nullif(repeat(%s, seq %% 17), '') v FROM seq_1_to_99", [piece]
    )
    expected = [{"id": n, "v": piece * (n % 17) or None} for n in range(1, 100)]
    assert read_table(mysql).to_pylist() == expected


def test_rows_longer_than_a_packet(mysql):
    # The second row fills exactly one packet, so an empty one follows it.
    sizes = [70_000, 2**24 - 1 - 13, 3]
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY, a longblob, b longblob)")
    for number, size in enumerate(sizes):
        mysql.execute("INSERT INTO t VALUES (%s, repeat('x', %s), NULL)", [number, size])
    mysql.execute("INSERT INTO t VALUES (3, repeat('x', 16777216), 'end')")
    table = read_table(mysql)
    assert table["a"].to_pylist() == [b"x" * size for size in (*sizes, 2**24)]
    assert table["b"].to_pylist() == [None, None, None, b"end"]


def test_a_read_and_its_bounds_see_one_moment(mysql):
    mysql.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    with opened(mysql) as source:
        with source.read("t", WHOLE) as read:
            mysql.execute("UPDATE t SET id = 3 WHERE id = 1")
            assert (ids(rows_of(read)), source.bounds("t", "id")) == ([1, 2], (1, 2))
        assert source.bounds("t", "id") == (2, 3)


def test_a_read_that_breaks_off_fails_and_spoils_no_other(mysql, monkeypatch):
    monkeypatch.setattr(wire, "CHUNK_BYTES", 2**16)
    mysql.execute("""
        CREATE TABLE t (id int PRIMARY KEY) SELECT seq id FROM seq_1_to_5000;
        CREATE VIEW wide AS SELECT id, repeat('x', 20000) v FROM t;
        CREATE VIEW overflowing AS SELECT id, 9223372036854771807 + id v FROM t
    """)
    with opened(mysql) as source:
        with pytest.raises(DataError, match="out of range"), source.read("overflowing", WHOLE) as read:
            rows_of(read)
        with source.read("wide", WHOLE) as read:
            batches = read.parts[0]()
            next(batches)
            [(reader,)] = mysql.execute(
                "SELECT max(id) FROM information_schema.processlist "
                "WHERE db = database() AND id <> connection_id()"
            )
            mysql.execute(f"KILL {reader}")
            with pytest.raises(UnavailableError):
                list(batches)
        with source.read("wide", WHOLE) as read:
            next(read.parts[0]())
        with source.read("t", WHOLE) as read:
            assert len(rows_of(read)) == 5000


def test_ranges_take_a_zero_date_for_null(mysql):
    mysql.execute("""
        SET sql_mode = '', time_zone = '+00:00';
        CREATE TABLE t (id bigint unsigned PRIMARY KEY, at timestamp NULL, day date NOT NULL, KEY (at));
        INSERT INTO t VALUES (1, 0, 0), (2, NULL, '2024-01-01'), (3, '2024-01-01 10:00', '2024-01-02'),
            (18446744073709551615, '2024-01-01 11:00', '2024-01-03')
    """)
    last, eleven = 2**64 - 1, datetime(2024, 1, 1, 20, tzinfo=timezone(timedelta(hours=9)))
    for within, expected in [
        (Range("at"), [3, last]),
        (Range("at", eleven), [last]),
        (Range("at", datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)), [3, last]),
        (Range("at", high=eleven), [3]),
        (Range("at", eleven, or_null=True), [1, 2, last]),
        (Range("day", date(2024, 1, 3), or_null=True), [1, last]),
        (Range("id", 2, last), [2, 3]),
    ]:
        assert ids(read_table(mysql, within=within)) == expected, within
    with opened(mysql) as source:
        assert source.bounds("t", "at") == (eleven - timedelta(hours=1), eleven)
        assert source.bounds("t", "day") == (date(2024, 1, 1), date(2024, 1, 3))
        assert source.bounds("t", "id") == (1, last)
        mysql.execute(
            "SET sql_mode = ''; DELETE FROM t WHERE id > 1; INSERT INTO t VALUES (5, 0, '2024-00-00')"
        )
        assert source.bounds("t", "at") is None
        with pytest.raises(DataError, match="column day: a cursor cannot be '2024-00-00'"):
            source.bounds("t", "day")


def test_where_is_one_condition(mysql):
    mysql.execute("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (1, 'a;%'), (2, 'b'), (3, 'b')")
    assert ids(read_table(mysql, within=Range("id", high=3), where="v = 'b' OR v LIKE 'a;%' -- why")) == [
        1,
        2,
    ]
    for where in ("true) OR (true", "true; DROP TABLE t", "true LIMIT 1", "missing = 1"):
        with pytest.raises(ConfigError, match="`where` is refused"):
            read_table(mysql, where=where)


def test_open_writers_are_named_to_a_user_who_may_see_them(mysql):
    mysql.execute("CREATE TABLE t (id int)")

    def writers(database):
        with opened(database) as source, source.read("t", TableOptions(read="incremental")) as read:
            return read.open_writers

    with closing(mysql.session()) as other:
        run(other, "START TRANSACTION WITH CONSISTENT SNAPSHOT; SELECT * FROM t")
        assert not writers(mysql)
        run(other, "INSERT INTO t VALUES (1)")
        assert len(writers(mysql)) == 1
        assert writers(mysql) == writers(mysql.create_user("SELECT ON t", "PROCESS ON *.*"))
        assert not writers(mysql.create_user("SELECT ON t"))
        other.commit()
    assert not writers(mysql)


def test_revision_follows_schema_changes_and_not_rows(mysql):
    def revision():
        with opened(mysql) as source, source.read("t", WHOLE) as read:
            return read.revision

    mysql.execute("CREATE TABLE t (id int, v int)")
    first = revision()
    mysql.execute("INSERT INTO t VALUES (1, 1); DO sleep(1)")
    assert revision() == first
    mysql.execute("ALTER TABLE t DROP v, ADD v int")
    assert revision() != first


def test_a_user_reads_what_was_granted(mysql):
    mysql.execute(
        "CREATE TABLE t (id int, secret int, PRIMARY KEY (id, secret)); INSERT INTO t VALUES (1, 2)"
    )
    with opened(mysql.create_user("SELECT (id) ON t")) as source, source.read("t", WHOLE) as read:
        assert rows_of(read).to_pylist() == [{"id": 1}]
        assert read.key != ["id"]
    writer = mysql.create_user("INSERT ON t")
    with pytest.raises(ConfigError, match="SELECT command denied; grant") as refusal:
        read_table(writer)
    assert writer.user not in str(refusal.value)


def test_failed_logins_say_what_to_check(mysql):
    with pytest.raises(ConfigError, match="check its database, user and password") as refusal:
        connect(replace(mysql, password="é€").connection)
    assert mysql.user not in str(refusal.value)
    for config, error, advice in [
        ({"port": str(free_port())}, UnavailableError, "check its host and port"),
        ({"port": "x"}, ConfigError, "use a number"),
        ({"sslmode": "require"}, ConfigError, "check its sslmode"),
        ({"sslmode": "yes"}, ConfigError, "use one of disable"),
    ]:
        with pytest.raises(error, match=advice):
            connect(configured(mysql, **config))


@pytest.mark.usefixtures("mysql_server")
def test_tls_checks_the_name_and_connects_to_the_checked_address(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=db.test"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with running_mysql(ssl_key=key, ssl_cert=certificate) as server:

        def is_encrypted(sslmode, host="db.test"):
            with closing(
                connect(configured(server, sslmode=sslmode, host=host, hostaddr="127.0.0.1"))
            ) as session:
                assert (
                    sum(len(raw[0]) for raw in wire.select(session, ["seq"], "FROM seq_1_to_50000")) == 50_000
                )
                return bool(fetch(session, "SHOW STATUS LIKE 'Ssl_cipher'")[0][1])

        assert [is_encrypted(mode) for mode in ("disable", "prefer", "require")] == [False, True, True]
        with pytest.raises(ConfigError, match="certificate"):
            is_encrypted("verify-ca")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert is_encrypted("verify-full")
        assert is_encrypted("verify-ca", "other.test")
        with pytest.raises(ConfigError, match="certificate"):
            is_encrypted("verify-full", "other.test")
