"""The public client, given only a URL and a token, against the real server."""

import json

from tests.ingestion_rpc.support import SINK, SOURCE, edge, graph, login
from tests.support.bundles import unique
from tests.support.nova import wait_for


def completed(rpc, pipeline):
    [started] = rpc.pipeline.run(pipeline_id=pipeline.id).edge_runs

    def ended():
        run = rpc.run.get(run_id=started.run.id).snapshot.run
        return run if run.ended_at else None

    run = wait_for(ended)
    assert run.status == "RUN_STATUS_COMPLETED", run.error
    return run


def test_from_a_connector_to_rows_in_the_tasks_log(server, team):
    rpc, name = team.rpc, unique("p")
    assert rpc.connector.get(connector="stdout", kind=SINK).connector in rpc.connector.list().connectors
    assert rpc.connector.validate_config(connector="sample", kind=SOURCE, config={"rows": 2}).valid
    source, sink = rpc.edit(rpc.source(), config={"rows": 2.0}), rpc.sink()
    assert rpc.connection.get(id=source.id).connection in rpc.connection.list().connections
    names = [each.name for each in rpc.connector.discover_resources(connection_id=source.id).resources]
    assert [
        each.resource for each in rpc.connector.get_resource_columns(connection_id=source.id).resources
    ] == names
    routed = graph(source, sink, *map(edge, names), reading={"rows": 5})
    assert rpc.pipeline.validate(graph=routed).valid

    pipeline = rpc.new_pipeline(name=name)
    workers = {"resources": {"limits": {"memory": "1Gi"}}, "node_selector": {"pool": "loads"}}
    rpc.pipeline.update(pipeline_id=pipeline.id, name="Renamed", worker_configuration=workers)
    version = rpc.save(pipeline, routed)
    assert rpc.pipeline.version.list(pipeline_id=pipeline.id).versions == [version]
    assert rpc.pipeline.version.get(pipeline_id=pipeline.id).version == version
    run = completed(rpc, pipeline)
    assert (run.records, run.pipeline_version_id) == ("10", version.id)
    assert rpc.pipeline.get(id=pipeline.id, include_last_run=True).pipeline.last_run.id == run.id
    tasks = f"/dags/nova__{name}/dagRuns/~/taskInstances"
    [task] = server.airflow("GET", tasks)["task_instances"]
    assert "1Gi" in task["executor_config"] and "loads" in task["executor_config"]
    log = server.airflow("GET", f"{tasks.replace('~', task['dag_run_id'])}/in__out/logs/1")
    assert "user5@example.com" in json.dumps(log)

    def timetable():
        return server.airflow("GET", f"/dags/nova__{name}")["timetable_summary"]

    leap_day = {"cron": "0 0 29 2 *", "is_enabled": True}
    assert rpc.pipeline.schedule.create(pipeline_id=pipeline.id, schedule=leap_day).schedule.next_fire_at
    wait_for(lambda: timetable() == "0 0 29 2 * (UTC)")
    rpc.pipeline.schedule.update(pipeline_id=pipeline.id, schedule=leap_day | {"is_enabled": False})
    wait_for(lambda: timetable() != "0 0 29 2 * (UTC)")
    assert not server.airflow("GET", f"/dags/nova__{name}")["is_paused"]

    rpc.pipeline.delete(id=pipeline.id)
    rpc.connection.delete(id=source.id)
    assert pipeline.id not in [each.id for each in rpc.pipeline.list().pipelines]


def test_postgres_to_the_lake_under_the_connections_settings_at_run_time(server, admin_rpc, postgres):
    postgres.execute(
        """CREATE TABLE orders (id int PRIMARY KEY); CREATE TABLE events (what text); CREATE SCHEMA live;
        CREATE TABLE live.orders AS VALUES (1, 'a'); ALTER TABLE live.orders ADD PRIMARY KEY (column1);
        CREATE TABLE live.events AS VALUES ('same'), ('same')"""
    )
    source = admin_rpc.source("postgres", dsn=postgres.url)
    pipeline = admin_rpc.new_pipeline(graph(source, admin_rpc.sink("iceberg")))
    admin_rpc.edit(source, config=login(postgres) | {"schema": "live"})
    completed(admin_rpc, pipeline)
    postgres.execute("UPDATE live.orders SET column2 = 'b'")
    completed(admin_rpc, pipeline)
    assert server.rows(f"{source.name}.orders") == [{"column1": 1, "column2": "b"}]
    assert server.rows(f"{source.name}.events") == [{"column1": "same"}] * 4
    admin_rpc.pipeline.delete(id=pipeline.id)
