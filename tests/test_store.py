import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete, text, update
from sqlalchemy.exc import IntegrityError

from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AuditRow, Row
from airflow_nova.errors import ConfigError


@pytest.fixture
def store(settings):
    return Store(settings.store_path)


def test_the_migrations_build_the_declared_tables(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_a_store_of_a_newer_release_is_refused(store, settings):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConfigError, match="newer release"):
        Store(settings.store_path)


@pytest.mark.parametrize("change", [update(AuditRow).values(actor="someone"), delete(AuditRow)])
def test_the_audit_log_is_append_only(store, change):
    with store.write() as session:
        session.add(AuditRow(actor="a", action="b", subject="c", outcome="ok", detail={}))
    with pytest.raises(IntegrityError, match="append-only"), store.write() as session:
        session.execute(change)
