"""One installation with everything real, for all the tests that strain it. Each leaves it mended."""

from dataclasses import replace

import pytest

from tests.production.workload import Workload, write_workload
from tests.support.gates import gates_at
from tests.support.postgres import running_postgres
from tests.support.production import running_production


@pytest.fixture(scope="package")
def production(tmp_path_factory):
    folder = tmp_path_factory.mktemp("production")
    with running_production(folder, with_trino=True, starts_per_minute=1000) as production:
        yield production


@pytest.fixture(scope="package")
def source(production):
    with running_postgres(daemon=production.daemons["source"]) as server:
        yield server.create_database()


@pytest.fixture(scope="package")
def workload(production, source):
    """It has run once."""
    relayed = replace(source, port=production.relay("source", source.port))
    owner = {"scope": "group", "ownerGroup": "data"}
    for name in ("shop", "spare"):
        body = relayed.connection.model_dump() | owner | {"name": name}
        production.client().call("connections_create", body=body)
    with gates_at(source, 1) as gates:
        bundle = write_workload(production.folder / "bundle", source, gates.where)
    production.nova("bundle", "deploy", bundle, "-t", "prod")
    workload = Workload(production.client(), source, bundle, production.restart_the_dead)
    workload.start()
    assert workload.ended() == "success", workload.errors()
    return workload
