"""A pipeline that needs every piece of an installation: a full load, a load of changes, and SQL on both."""

from itertools import count

from airflow_nova.client import ApiError
from airflow_nova.errors import UnavailableError
from tests.support.bundles import write_bundle
from tests.support.nova import wait_for

PLACE = {"namespace": "nova", "name": "copy"}
TOTAL = "SELECT sum(o.n + c.n) AS total FROM raw.orders o JOIN raw.customers c ON o.id = c.id"
_TABLES = """
CREATE TABLE orders (id int PRIMARY KEY, n int); CREATE TABLE customers (id int PRIMARY KEY, n int);
INSERT INTO orders SELECT id, id FROM generate_series(1, 2000) id; INSERT INTO customers TABLE orders"""
_CHANGES = """
UPDATE {table} SET n = n + 1 WHERE id % 7 = {step} % 7; DELETE FROM {table} WHERE id = 1 + {step};
INSERT INTO {table} VALUES (2000 + {step}, {step})"""


def write_workload(folder, source, where):
    """`where` filters the full load's rows."""
    source.execute(_TABLES)
    ends = {"from": {"connection": "shop"}, "to": {"schema": "raw"}}
    changes = {"from": {"connection": "shop", "replication": "cdc"}, "tables": {"customers": {}}}
    tasks = [
        {"name": "orders", "ingest": ends | {"tables": {"orders": {"where": where}}}},
        {"name": "customers", "ingest": ends | changes, "dependsOn": ["orders"]},
        {"name": "total", "sql": TOTAL, "into": {"table": "warehouse.raw.totals", "write": "append"}},
    ]
    options = {"retries": 1, "backoffMinutes": 0}
    return write_bundle(folder, [{"name": PLACE["name"], "options": options, "tasks": tasks}])


class Workload:
    """Each run finds new changes, and must add one row to `totals`, however often it is tried."""

    def __init__(self, client, source, bundle, tend=lambda: None):
        """`tend` is called again and again while a run is awaited."""
        self._tend = tend
        self.source, self.bundle, self.totals = source, bundle, []
        self._client, self._steps = client, count(1)
        self.run_id = None

    def start(self):
        step = next(self._steps)
        for table in ("orders", "customers"):
            self.source.execute(_CHANGES.format(table=table, step=step))
        self.run_id = self._client.call("pipelines_run_trigger", PLACE)["runId"]
        self.totals += [total for (total,) in self.source.execute(TOTAL.replace("raw.", ""))]

    def call(self, operation, **path):
        return self._client.call(f"pipelines_run_{operation}", PLACE | {"run_id": self.run_id, **path})

    def ended(self):
        """Waits for the run to end, and returns its state."""

        def state():
            self._tend()
            try:
                found = self.call("get")["run"]["state"]
            except ApiError as error:
                assert error.status == 502
                return None
            except UnavailableError:  # The connection was to a server that has been killed.
                return None
            return found if found in ("success", "failed") else None

        return wait_for(state, 300)

    def errors(self):
        return [task["error"] for task in self.call("results")["tasks"].values() if task.get("error")]

    def assert_landed(self, verified):
        """`verified` is what `nova verify` printed."""
        assert verified.splitlines() == [
            f"warehouse.raw.{table}: matches the source's 2,000 rows" for table in ("orders", "customers")
        ]
        totals = self._client.query("SELECT total FROM raw.totals")["rows"]
        assert sorted(total for (total,) in totals) == sorted(self.totals)
