"""What the watched folder and Kubernetes both do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_nova.control.connections import ConnectionName
from airflow_nova.control.outside.access import WarehouseMirror
from airflow_nova.control.pipelines import current_pipeline, live_pipelines
from airflow_nova.control.queries.warehouses import WarehouseDefinition
from airflow_nova.errors import ConflictError, ForbiddenError
from airflow_nova.providers.connectors.registry import connector_of_type
from airflow_nova.providers.kubernetes import Namespace
from airflow_nova.resources.accounts import AuditQuery
from airflow_nova.resources.connection_views import NewConnection
from tests.kubernetes.examples import (
    CATALOG,
    CONNECTION,
    EVERYTHING,
    PRINCIPAL,
    WAREHOUSE,
    changed,
    pipeline,
    resource,
)
from tests.support.stage import ADMIN, PEOPLE

ALL_NAMES = {"nightly", "hires", "events", "big", "people", "pipeline-hr"}


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("NOVA_SECRET_HR__EVENTS_USER", "reader")
    monkeypatch.setenv("NOVA_SECRET_HR__EVENTS_PASSWORD", "hunter2")


def pipelines(services):
    with services.store.read() as session:
        return {row.name: (row, current_pipeline(session, row)) for row in session.scalars(live_pipelines())}


def outside(services):
    """The names of everything that shows as managed by something else."""
    views = [
        *services.connections.visible(ADMIN),
        *services.queries.warehouses.all(ADMIN),
        *services.catalogs.registry.with_grants(ADMIN),
        *services.principals.visible(ADMIN),
    ]
    names = {view.name for view in views if view.model_dump().get("managedBy") == "other"}
    return names | {name for name, (row, _) in pipelines(services).items() if row.watched_file}


def audited(services):
    events = services.audit.search(ADMIN, AuditQuery(actor="(outside Nova)")).events
    return [(event.action, event.subject) for event in reversed(events)]


def test_every_kind_arrives_in_one_sync_and_leaves_with_its_resource(source):
    services = source.services
    assert source.sync(*EVERYTHING) == {} and outside(services) == ALL_NAMES
    _, nightly = pipelines(services)["nightly"]
    assert (nightly.params, nightly.options.retries) == ({"top": "5", "all": "true"}, 2)
    assert nightly.workers.resources.limits == {"cpu": "0.5"} and not nightly.schedule.enabled
    assert services.connections.resolve("hr", "events").secret == {"user": "reader", "password": "hunter2"}
    [big] = [each for each in services.queries.warehouses.all(PEOPLE["bob"]) if each.yours]
    assert (big.name, big.running, big.queued) == ("big", 3, 70)
    [people] = [
        each for each in services.catalogs.registry.with_grants(PEOPLE["ann"]) if each.name == "people"
    ]
    assert (people.owner, people.layer, people.grants[0].verb) == ("hr", "gold", "select")

    for each in EVERYTHING:
        source.delete(each)
    assert source.sync() == {} and outside(services) == set() and pipelines(services) == {}
    assert services.connections.visible(ADMIN) == [] and services.principals.visible(PEOPLE["bob"]) == []
    # Its tables are data, so the catalog stays, and is Nova's.
    assert services.catalogs.registry.grant(ADMIN, "people", "data", "write").grants[0].verb == "write"


def test_what_is_managed_outside_is_read_only(source):
    services, bob = source.services, PEOPLE["bob"]
    source.sync(*EVERYTHING, changed(WAREHOUSE, default=True))
    events, [row] = ConnectionName("group", "events", "hr"), services.connection_edits.visible(bob, False)
    kafka = connector_of_type("kafka", "source")
    for edit in (
        lambda: services.edits.delete(bob, "nightly"),
        lambda: services.connections.rotate(bob, events, {"password": "x"}),
        lambda: services.connections.delete(ADMIN, events),
        lambda: services.connection_edits.update(bob, row.id, row.version, kafka, "x", {}, {}),
        lambda: services.connection_edits.delete(bob, row.id),
        lambda: services.queries.warehouses.put(ADMIN, "big", WarehouseDefinition()),
        lambda: services.queries.warehouses.put(ADMIN, "other", WarehouseDefinition(default=True)),
        lambda: services.queries.warehouses.delete(ADMIN, "big"),
        lambda: services.catalogs.registry.update(bob, "people", {"layer": None}),
        lambda: services.catalogs.registry.grant(bob, "people", "data", "write"),
        lambda: services.catalogs.registry.revoke(bob, "people", "data"),
        lambda: services.catalogs.registry.delete(ADMIN, "people"),
        lambda: services.principals.set_ready(ADMIN, "pipeline-hr", False),
        lambda: services.principals.delete(ADMIN, "pipeline-hr"),
    ):
        with pytest.raises(
            ConflictError, match=r"is managed outside Nova; change .* in the (watched|namespace)"
        ):
            edit()
    with pytest.raises(ForbiddenError):
        services.watched.problems(bob)


def test_a_broken_resource_stays_as_it_was_and_harms_no_other(source):
    source.sync(*EVERYTHING)
    broken = [changed(each, colour="red") for each in EVERYTHING]
    problems = source.sync(*broken, pipeline("new"))
    assert problems.keys() == set(map(source.origin, broken))
    assert all("spec.colour: unknown key" in problem for problem in problems.values())
    assert outside(source.services) == ALL_NAMES | {"new"}
    assert source.replica().watched.problems(ADMIN) == problems
    assert source.sync(*EVERYTHING) == {}


def test_a_fault_of_novas_own_harms_no_other(source, monkeypatch):
    monkeypatch.setattr(WarehouseMirror, "apply", lambda *_: 1 / 0)
    assert source.sync(*EVERYTHING).keys() == {source.origin(WAREHOUSE)}
    assert outside(source.services) == ALL_NAMES - {"big"}


def test_the_services_rules_hold(source):
    refused = {
        "no ready principal": pipeline(group="hr"),
        "name this one pipeline-hr": resource("ServicePrincipal", "pipeline-data", ownerGroup="hr"),
        "there is no group 'nobody'": changed(CATALOG, owner="nobody"),
        "engine's own catalogs": resource("Catalog", "system", owner="data"),
        "listed twice": resource("Catalog", "twice", owner="hr", grants=CATALOG["spec"]["grants"] * 2),
        "running: use 1 to 100": changed(WAREHOUSE, concurrency={"running": 0}),
        "needs config.bootstrap": changed(CONNECTION, config={}),
        "set NOVA_SECRET_DATA__API_TOKEN": resource(
            "Connection", "api", scope="group", ownerGroup="data", type="generic", secret={"keys": ["token"]}
        ),
    }
    problems = source.sync(*refused.values())
    for words, each in refused.items():
        assert words in problems[source.origin(each)]
    assert outside(source.services) == set()


def test_a_secret_written_into_a_connection_is_refused_and_not_repeated(source, caplog):
    for spec in (
        {"secret": {"password": "hunter2"}},
        {"secret": "hunter2"},
        {"secret": {"keys": "hunter2"}},
        {"secret": {"keys": ["password=hunter2"]}},
        {"config": {"bootstrapServers": "kafka.invalid:9092", "password": "hunter2"}},
        {"config": "kafka://reader:hunter2@kafka.invalid"},
    ):
        [problem] = source.sync(changed(CONNECTION, **spec)).values()
        assert "hunter2" not in problem + caplog.text
    assert outside(source.services) == set()


def test_a_managed_connection_reads_the_administrators_secrets(source, monkeypatch):
    monkeypatch.setenv("NOVA_SECRET__41DMIN__API_TOKEN", "t")
    shared = resource(
        "Connection", "api", scope="managed", usableBy=["hr"], type="generic", secret={"keys": ["token"]}
    )
    assert source.sync(shared) == {}
    assert source.services.connections.resolve("hr", "api").secret == {"token": "t"}
    source.delete(shared)
    assert source.sync() == {} and source.services.connections.visible(ADMIN) == []


def test_what_was_made_in_nova_is_not_overwritten(source):
    services = source.services
    services.queries.warehouses.put(ADMIN, "big", WarehouseDefinition(size="xs"))
    own = NewConnection(name="events", scope="group", owner_group="hr", type="generic", secret={"token": "t"})
    services.connections.create(PEOPLE["bob"], own)
    services.principals.create(ADMIN, "hr")
    services.principals.set_ready(ADMIN, "pipeline-hr", False)
    assert len(source.sync(WAREHOUSE, CONNECTION, PRINCIPAL)) == 3
    for each in (WAREHOUSE, CONNECTION, PRINCIPAL):
        source.delete(each)
    assert source.sync() == {} and audited(services) == []
    assert services.queries.warehouses.get(ADMIN, "big").size == "xs"
    assert services.connections.resolve("hr", "events").secret == {"token": "t"}


def test_the_first_catalog_and_principal_can_be_taken_over(source):
    first = (
        resource("Catalog", "warehouse", owner="hr"),
        resource("ServicePrincipal", "pipeline-data", ownerGroup="data"),
    )
    assert source.sync(*first) == {} and outside(source.services) == {"warehouse", "pipeline-data"}


def test_a_source_that_is_out_of_reach_deletes_nothing(source):
    source.sync(*EVERYTHING)
    with source.out_of_reach():
        source.sync()
        source.replica().watched.sync()
        assert outside(source.services) == ALL_NAMES
    assert source.sync() == {} and len(audited(source.services)) == len(EVERYTHING)


def test_replicas_apply_a_change_once(source):
    replicas = [source.services, source.replica()]
    for each in [*EVERYTHING, pipeline("a")]:
        source.apply(each)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda replica: replica.watched.sync(), replicas))
    assert outside(source.services) == ALL_NAMES | {"a"}
    for number, sql in enumerate(["SELECT 22", "SELECT 1", "SELECT 22"], 2):
        source.apply(pipeline("a", sql))
        for replica in replicas[:: 1 if number % 2 else -1]:
            replica.watched.sync()
        row, current = pipelines(source.services)["a"]
        assert (row.version, current.tasks[0].sql) == (number, sql)
    assert audited(source.services).count(("pipeline.sync", "a")) == 4


def test_a_renamed_file_keeps_its_pipeline_and_a_second_one_is_refused(folder):
    folder.sync(pipeline())
    before = pipelines(folder.services)["nightly"][0].id
    renamed = (folder.path / "Pipeline-nightly.yaml").rename(folder.path / "z.yaml")
    assert folder.sync() == {}
    assert folder.sync(pipeline(sql="SELECT 2")) == {
        "Pipeline-nightly.yaml": "z.yaml also defines nightly; rename one"
    }
    renamed.unlink()
    assert folder.sync() == {}
    row, current = pipelines(folder.services)["nightly"]
    assert (row.id, current.tasks[0].sql) == (before, "SELECT 2")


def test_a_file_cannot_take_a_name_from_a_cluster_that_is_out_of_reach(cluster):
    cluster.sync(pipeline())
    (folder := cluster.settings.home / "watched").mkdir()
    (folder / "a.yaml").write_text("{name: nightly, ownerGroup: data, sql: SELECT 2}")
    (folder / "b.yaml").write_text("{name: other, ownerGroup: data, sql: SELECT 2}")
    with cluster.out_of_reach():
        problems = cluster.sync()
    assert "did not answer" in problems["Kubernetes"] and "also defines nightly" in problems["a.yaml"]
    assert outside(cluster.services) == {"nightly", "other"}


def test_a_partial_listing_or_another_namespace_deletes_nothing(cluster, monkeypatch):
    cluster.sync(*EVERYTHING)
    (cluster.settings.home / "watched").mkdir()
    for namespace in ("", "mistyped"):
        cluster.replica(kubernetes_namespace=namespace).watched.sync()
    whole = Namespace.resources
    for namespace in ("answers-a-page", "answers-html", "answers-404", "answers-500"):
        failing = Namespace(namespace)
        monkeypatch.setattr(
            Namespace,
            "resources",
            lambda own, kind, at=failing: whole(at if kind == "SqlWarehouse" else own, kind),
        )
        assert "sqlwarehouses" in cluster.sync()["Kubernetes"]
    assert outside(cluster.services) == ALL_NAMES


def test_the_status_is_written_when_it_changes(cluster, monkeypatch):
    def status():
        written = cluster.status(pipeline())
        [condition] = written["conditions"]
        return written["ready"], written["observedGeneration"], condition["status"], condition["message"]

    cluster.sync(pipeline())
    assert status() == (True, 1, "True", "")
    [problem] = cluster.sync(pipeline(sql="SELECT ${params.absent}")).values()
    assert status() == (False, 2, "False", problem)
    cluster.sync(pipeline())
    assert status() == (True, 3, "True", "")
    monkeypatch.setattr(Namespace, "write_status", lambda *_: pytest.fail("nothing changed"))
    cluster.sync()
    cluster.replica().watched.sync()
