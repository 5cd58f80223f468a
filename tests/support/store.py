"""The store on Postgres. `pytest --store=postgres` puts every in-process one there."""

from dataclasses import replace

import pytest
from sqlalchemy import make_url

from airflow_nova.control.store import database as stores
from airflow_nova.control.store.postgres import Postgres

# These open the SQLite file themselves, or look into the home.
_ON_THE_FILE = (
    "test_a_failing_store_is_a_502",
    "test_break_glass",
    "test_lineage_events_that_waited_before_the_upgrade_still_wait",
    "test_old_statements_and_log_lines_are_tidied_away",
    "test_statements_survive_a_restart_or_fail_cleanly",
    "test_the_connections_of_the_first_release_get_ids",
)


def with_store_on(database, settings, port=None):
    url = f"postgresql://127.0.0.1:{port or database.port}/{database.name}"
    return replace(settings, store_url=url, store_credential=f"{database.user}:{database.password}")


def pytest_addoption(parser):
    parser.addoption("--store", choices=("sqlite", "postgres"), default="sqlite")


def pytest_collection_modifyitems(config, items):
    if config.getoption("store") == "postgres":
        items[:] = [
            item
            for item in items
            if "server" not in item.fixturenames and item.originalname not in _ON_THE_FILE
        ]


@pytest.fixture(scope="session", autouse=True)
def _stores_on_postgres(request):
    if request.config.getoption("store") == "sqlite":
        yield
        return
    server, databases, engines = request.getfixturevalue("postgres_server"), {}, []

    def in_place_of(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path not in databases:
            databases[path] = server.create_database()
        opened = Postgres(make_url(databases[path].url))
        # Tests never close their stores, and a server has only so many connections.
        while len(engines) > 4:
            engines.pop(0).dispose()
        engines.append(opened.engine)
        return opened

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stores, "Sqlite", in_place_of)
        yield
