from dataclasses import replace

import pytest

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.runtime.lakehouse import open_engine
from airflow_nova.settings import Settings
from tests.support.bundles import unique
from tests.support.shared_lake import jdbc_properties, on_postgres, shared_with


@pytest.fixture(scope="module")
def shared(trino, postgres_server, tmp_path_factory):
    """Settings for Trino, with the catalog `warehouse` on Postgres."""
    settings = on_postgres(Settings(tmp_path_factory.mktemp("home")), postgres_server.create_database())
    with shared_with(trino, settings, "warehouse", jdbc_properties(settings, "warehouse")) as settings:
        yield settings


@pytest.fixture
def on_trino(shared):
    return open_engine(shared, MACHINE_OWNER, "nova-tests")


@pytest.fixture
def embedded(shared):
    return open_engine(replace(shared, trino_url=""), MACHINE_OWNER, "nova-tests")


@pytest.fixture
def schema(embedded):
    name = f"warehouse.{unique('s')}"
    with embedded.execute(f"CREATE SCHEMA {name}"):
        return name
