import shutil
from dataclasses import replace

import pytest

from airflow_nova.control.queries.warehouses import WarehouseDefinition
from airflow_nova.control.services import Services
from airflow_nova.errors import ForbiddenError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.runtime.lakehouse import open_engine
from tests.support.servers import missing_server
from tests.support.shared_lake import jdbc_properties, on_postgres
from tests.support.stage import ADMIN, PEOPLE
from tests.support.trino import INSTALLATION, running_trino


def test_a_statement_runs_in_its_warehouses_resource_group(settings, postgres_server, tmp_path):
    if not (INSTALLATION.exists() and shutil.which("java")):
        missing_server("no Trino found; install Java 17 and run .ci/install-trino")
    warehouses = Services(settings, None, None).queries.warehouses
    warehouses.put(ADMIN, "hr-only", WarehouseDefinition(size="xs", groups=["hr"], queued=0))
    with pytest.raises(ForbiddenError):
        warehouses.resource_groups(PEOPLE["bob"])
    rendered = warehouses.resource_groups(ADMIN)
    limits = {"name": "hr-only", "softMemoryLimit": "10%", "hardConcurrencyLimit": 2, "maxQueued": 0}
    assert limits in rendered.model_dump()["rootGroups"]
    (file := tmp_path / "groups.json").write_text(rendered.model_dump_json())

    # Trino reads the file only as it starts, so the shared one will not do.
    with running_trino(resource_groups=file) as trino:
        settings = on_postgres(settings, postgres_server.create_database())
        trino.create_catalog("warehouse", "iceberg", jdbc_properties(settings, "warehouse"))
        settings = replace(settings, trino_url=f"http://127.0.0.1:{trino.port}")
        queries = Services(settings, None, None).queries
        for person in ("admin", "ann", "bob"):
            queries.run(PEOPLE[person], "SELECT 'mine'", "nova-tests", most_rows=1)
        with open_engine(settings, MACHINE_OWNER, "nova-pipeline").execute("SELECT 'mine'") as answer:
            answer.batches.read_all()
        _, groups = trino.query(
            "SELECT resource_group_id FROM system.runtime.queries "
            "WHERE query = 'SELECT ''mine''' ORDER BY created"
        )
    assert groups == [[["admin"]], [["small"]], [["hr-only"]], [["no_warehouse"]]]
