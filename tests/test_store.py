import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, func, select, text, update
from sqlalchemy.exc import IntegrityError

from airflow_nova.control.store import now, open_store
from airflow_nova.control.store.tables import AuditRow, ConnectionRow, PrincipalRow, Row
from airflow_nova.control.store.tables.queries import StatementRow
from airflow_nova.errors import ConfigError, NotConfiguredError, UnavailableError
from tests.support.nova import wait_for
from tests.support.people_api import PeopleApi
from tests.support.relay import Relay
from tests.support.store import with_store_on


@pytest.fixture(params=["sqlite", "postgres"])
def either(request, settings):
    return (
        with_store_on(request.getfixturevalue("postgres"), settings)
        if request.param == "postgres"
        else settings
    )


@pytest.fixture
def store(either):
    return open_store(either)


def line(**fields):
    return AuditRow(**{"actor": "a", "action": "b", "subject": "c", "outcome": "ok", "detail": {}} | fields)


def count(session, table):
    return session.scalar(select(func.count()).select_from(table))


def test_the_migrations_build_the_declared_tables(store):
    with store.engine.connect() as connection:
        connection.begin()
        context = MigrationContext.configure(connection, opts={"compare_type": True})
        assert compare_metadata(context, Row.metadata) == []


def test_a_store_of_a_newer_release_is_refused(store, either):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigError, match="newer release"):
        open_store(either)


def test_the_audit_log_is_append_only(store):
    with store.write() as session:
        session.add(line())
    for change in (update(AuditRow).values(actor="someone"), delete(AuditRow)):
        with pytest.raises(IntegrityError, match="append-only"), store.write() as session:
            session.execute(change)


def test_values_come_back_as_they_went_in_and_in_the_order_of_their_code_points(store):
    names = ["b", "B", "a-c", "ab", "é", "Z", "a\0b", "a\uffff0b", "\uffff", "😀", ""]
    detail = {"z": "\0", "a": [2**70, float("inf"), "\ud800"]}
    moment = now()
    with store.write() as session:
        session.add_all(line(subject=name, detail=detail, at=moment) for name in names)
        session.add(StatementRow(id="s", sub="u", row_count=2**62))
    with store.read() as session:
        for name in names:
            row = session.scalars(select(AuditRow).filter_by(subject=name)).one()
            assert (row.subject, list(row.detail.items()), row.at) == (name, list(detail.items()), moment)
        plain = select(AuditRow.subject).where(AuditRow.subject != "a\0b").order_by(AuditRow.subject)
        assert session.scalars(plain).all() == sorted(set(names) - {"a\0b"})
        assert session.scalars(select(AuditRow.subject).where(AuditRow.subject.icontains("z"))).all() == ["Z"]
        assert session.get(StatementRow, "s").row_count == 2**62


def test_a_deleted_row_frees_its_name_and_a_live_one_does_not(store):
    def add(**fields):
        with store.write() as session:
            session.add(
                ConnectionRow(scope="s", owner="o", name="n", type="t", config={}, secret=b"", **fields)
            )

    add(deleted_at=now())
    add()
    with pytest.raises(IntegrityError):
        add()


def test_servers_that_start_together_migrate_once_and_their_writers_take_turns(either):
    outside = []

    def serve(_):
        store = open_store(either)
        for _ in range(10):
            with store.write() as session:
                before = len(outside)  # As a block does that reads an object first.
                session.add(PrincipalRow(name=str(count(session, PrincipalRow)), owner_group="g"))
                session.flush()
                outside.append(before)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(4)))
    assert outside == list(range(40))


def test_a_reader_sees_one_state(store):
    with store.read() as reading:
        assert count(reading, AuditRow) == 0
        with store.write() as session:
            session.add(line())
        assert count(reading, AuditRow) == 0


def test_a_named_lock_excludes_its_name_alone(store, either):
    other, entered = open_store(either), threading.Event()

    def enter():
        with other.lock("a"):
            entered.set()

    with store.lock("a"):
        threading.Thread(target=enter).start()
        with other.lock("b"), other.write() as session:
            session.add(line())
        assert not entered.wait(0.3)
    assert entered.wait(30)


def test_those_who_wait_for_a_lock_leave_its_holder_a_connection(store):
    def count_and_add(_):
        with store.lock("a"), store.write() as session:
            session.add(PrincipalRow(name=str(count(session, PrincipalRow)), owner_group="g"))

    with ThreadPoolExecutor(60) as pool:
        with store.lock("a"):
            waiting = pool.map(count_and_add, range(60))
        list(waiting)
    with store.read() as session:
        assert count(session, PrincipalRow) == 60


def test_a_full_disk_is_an_outage_that_passes(settings):
    store = open_store(settings)
    with pytest.raises(UnavailableError, match="disk is full"), store.write() as session:
        session.execute(text("PRAGMA max_page_count = 1"))
        session.add(line(detail={"big": "x" * 100_000}))
    with store.write() as session:
        session.execute(text("PRAGMA max_page_count = 1000000"))
        assert count(session, AuditRow) == 0
        session.add(line(detail={"big": "x" * 100_000}))


def test_the_tables_share_a_database_with_others_of_the_same_names(postgres, settings):
    postgres.execute("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num; CREATE TABLE audit ()")
    role = postgres.create_role()
    with pytest.raises(NotConfiguredError, match="store_credential"):
        open_store(with_store_on(role, settings))
    postgres.execute(f"CREATE SCHEMA nova AUTHORIZATION {role.user}")
    with open_store(with_store_on(role, settings)).write() as session:
        session.add(line())
    assert postgres.execute("TABLE alembic_version") == [("theirs",)]
    assert postgres.execute("SELECT (SELECT count(*) FROM audit), count(*) FROM nova.audit") == [(0, 1)]


def test_an_address_of_another_kind_is_refused(settings):
    with pytest.raises(ConfigError, match="postgresql://host/database"):
        open_store(replace(settings, store_url="mysql://host/nova"))


def test_the_api_outlives_a_store_that_is_down_at_the_start_cut_off_or_hung(postgres, settings):
    def recovers():
        relay.mend()
        wait_for(lambda: api("ann", "GET /health")["db"] == "up")
        assert api("ann", "GET /statements") == {"statements": []}

    def is_out():
        assert "the store did not answer" in api("ann", "GET /statements", 502)["error"]
        assert postgres.password not in api.response.text
        assert api("ann", "GET /health") == {"status": "ok", "db": "down"}

    with Relay(postgres.port) as relay:
        relay.cut()
        api = PeopleApi(with_store_on(postgres, settings, relay.port))
        is_out()
        for fault in (relay.cut, relay.hang):
            recovers()
            fault()
            is_out()
        recovers()


def test_a_slow_statement_is_not_taken_for_a_hung_store(postgres, settings):
    with open_store(with_store_on(postgres, settings)).read() as session:
        assert session.scalar(text("SELECT 1 FROM pg_sleep(3.5)")) == 1
