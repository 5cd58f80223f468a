"""One resource of each kind."""


def resource(kind, name, labels=None, **spec):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": "stardelt.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def pipeline(name="nightly", sql="SELECT 1", group="data", **spec):
    tasks = [{"name": "a", "kind": "sql", "sql": sql}]
    return resource("Pipeline", name, ownerGroup=group, runAs=f"pipeline-{group}", tasks=tasks, **spec)


def changed(original, **spec):
    return original | {"spec": original["spec"] | spec}


PRINCIPAL = resource("ServicePrincipal", "pipeline-hr", ownerGroup="hr", audiences=["trino"])
CATALOG = resource(
    "Catalog",
    "people",
    {"stardelt.io/layer": "gold"},
    owner="hr",
    grants=[{"group": "data", "verb": "select"}],
)
WAREHOUSE = resource(
    "SqlWarehouse", "big", size="large", grants=[{"group": "hr"}], concurrency={"running": 3}
)
CONNECTION = resource(
    "Connection",
    "events",
    scope="group",
    ownerGroup="hr",
    type="kafka",
    config={"bootstrapServers": "kafka.invalid:9092"},
    secret={"keys": ["user", "password"]},
)
STREAM = resource(
    "StreamApp",
    "hires",
    ownerGroup="hr",
    stopped=True,
    source={"connectionRef": "events", "topic": "hires"},
    sink={"catalog": "people", "table": "raw.hires", "mergeKeys": ["id"]},
)
PIPELINE = pipeline(
    sql="SELECT ${params.top} FROM people.raw.hires",
    group="hr",
    params={"top": 5, "all": True},
    schedule={"cron": "0 2 * * *", "enabled": False},
    retries={"attempts": 2},
    workers={"resources": {"limits": {"cpu": 0.5}}},
)
# Those that need others come first.
EVERYTHING = [PIPELINE, STREAM, CONNECTION, WAREHOUSE, CATALOG, PRINCIPAL]
