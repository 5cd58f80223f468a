"""The services in this process, with an Airflow whose runs and clock the test moves by hand."""

import shutil
import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import httpx
import pytest
import time_machine
from fastapi.testclient import TestClient
from filament import Filament
from filament.core.api_error import ApiError

from airflow_nova.control.caller import Caller
from airflow_nova.control.manifests import Manifests
from airflow_nova.control.principals import add_principal
from airflow_nova.control.scheduler import DagState, RunFacts, RunMark, TaskFacts
from airflow_nova.control.services import Services
from airflow_nova.control.store import Store, now
from airflow_nova.control.task_gateway import Attempt
from airflow_nova.nova_views.ingestion_rpc import create_rpc_app
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.resources.connection_views import NewConnection
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.progress import Progress
from airflow_nova.resources.results import TableResult, TaskResult
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.run_views import RunView, TaskView
from tests.support.receiver import ALLOWED_HOST, running_receiver

START = datetime(2030, 1, 1, 0, 30, tzinfo=UTC)
ADMIN = Caller("admin", "admin", "Admin", frozenset(["data"]), is_admin=True)
PEOPLE = {
    "admin": ADMIN,
    "ann": Caller("ann", "ann", "Ann", frozenset(["data"]), is_admin=False),
    "bob": Caller("bob", "bob", "Bob", frozenset(["hr"]), is_admin=False),
}


def load(name="load", tables=("users", "orders"), **source):
    ingest = {"from": {"connection": "shop", **source}, "to": {"schema": name}}
    return {"name": name, "ingest": ingest | {"tables": dict.fromkeys(tables)}}


def table(name, rows=3, error=None):
    return TableResult(table=f"warehouse.load.{name}", source=name, rows=rows, bytes=10 * rows, error=error)


def refusal(call, *arguments, **keys):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **keys)
    return caught.value.body["code"]


@dataclass
class StagedRun:
    airflow: "StagedAirflow"
    pipeline: str
    run_id: str
    facts: RunFacts
    changed_at: datetime = field(default_factory=now)

    def change(self, **facts):
        self.facts, self.changed_at = replace(self.facts, stamp=uuid.uuid4().hex, **facts), now()

    def set_task(self, name, state, **facts):
        task = self.facts.tasks[name]._replace(state=state, **facts)
        self.change(
            tasks=self.facts.tasks | {name: task._replace(ended_at=now() if task.has_ended else None)}
        )

    def next_attempt(self, name, state):
        number = self.facts.tasks[name].number + 1
        self.set_task(name, state, attempt_id=uuid.uuid4().hex, number=number, started_at=None)

    def settle(self):
        """As the scheduler ends a run whose tasks have all ended."""
        tasks = self.facts.tasks.values()
        if all(task.has_ended for task in tasks):
            self.change(
                state="failed" if any("failed" in task.state for task in tasks) else "success", ended_at=now()
            )

    def begin(self, name="load"):
        self.change(state="running", started_at=self.facts.started_at or now())
        self.set_task(name, "running", started_at=now())
        return self.airflow.services.tasks.begin(self._attempt(name))

    def report(self, *done, name="load", **progress):
        news = Progress(done={each.table: each for each in done}, **progress)
        self.airflow.services.tasks.report(self._attempt(name), news)

    def finish(self, *tables, name="load", error=None, will_retry=False, lineage=()):
        error = error or next((each.error for each in tables if each.error), None)
        result = TaskResult(tables=tables, error=error, lineage=lineage)
        self.airflow.services.tasks.finish(self._attempt(name), result)
        if will_retry:
            self.next_attempt(name, "up_for_retry")
        else:
            self.set_task(name, "failed" if error else "success")
        self.settle()

    def play(self, *tables, name="load", **outcome):
        self.begin(name)
        self.finish(*tables, name=name, **outcome)
        return self

    def _attempt(self, name):
        manifest = self.airflow.manifests.find(self.facts.release, self.pipeline)
        [task] = [task for task in manifest.pipeline.tasks if task.name == name]
        return Attempt(manifest, self.run_id, task, self.facts.tasks[name].number)


class StagedAirflow:
    def __init__(self, settings):
        self.releases = Releases(FolderObjects(settings.objects_dir))
        self.manifests = Manifests(self.releases)
        self.runs = {}
        self.last = self.services = None

    def add_run(self, pipeline, run_id=None, fire=None, conf=None):
        run_id, release = run_id or f"run{uuid.uuid4().hex}", self.releases.latest()
        names = [task.name for task in self.manifests.find(release, pipeline).pipeline.tasks]
        tasks = {name: TaskFacts(uuid.uuid4().hex, None, 1, None, None) for name in names}
        facts = RunFacts("new", "queued", release, RunScope.of(conf), fire, now(), None, None, tasks)
        self.last = self.runs[pipeline, run_id] = StagedRun(self, pipeline, run_id, facts)
        return self.last

    def reload(self, pipelines):
        pass

    def dags(self, pipelines):
        return {name: DagState(True, self.releases.latest(), now()) for name in pipelines}

    def start(self, caller, pipeline, conf, note, logical_date=None, run_id=None):
        return self._view(self.add_run(pipeline, run_id, conf=conf))

    def recent_runs(self, pipeline, most):
        return [self._view(run) for run in self.runs.values() if run.pipeline == pipeline][-most:]

    def _view(self, run):
        known = {"run_id": run.run_id, "state": run.facts.state, "type": "manual"}
        return RunView(**dict.fromkeys(RunView.model_fields) | known)

    def unsuccessful_tasks(self, pipeline, run_id):
        blank = dict.fromkeys(TaskView.model_fields)
        return [
            TaskView(**blank | {"task_id": name, "state": task.state or "", "try_number": task.number})
            for name, task in self.runs[pipeline, run_id].facts.tasks.items()
            if task.state != "success"
        ]

    def active_runs(self, pipeline):
        runs = (run for run in self.runs.values() if pipeline in (None, run.pipeline))
        return [_mark(run) for run in runs if not run.facts.has_ended]

    def runs_changed(self, since):
        return [_mark(run) for run in self.runs.values() if run.changed_at >= since]

    def run_facts(self, pipeline, run_id):
        run = self.runs.get((pipeline, run_id))
        return run and run.facts

    def end_attempt(self, attempt_id):
        for run in self.runs.values():
            for name, task in run.facts.tasks.items():
                if task.attempt_id == attempt_id and not task.has_ended:
                    run.set_task(name, "failed")
                    run.settle()

    def skip_tasks(self, pipeline, run_id):
        run = self.runs[pipeline, run_id]
        for name in run.facts.tasks:
            run.set_task(name, "skipped")
        run.settle()

    def run_again(self, caller, pipeline, run_id, tasks, on_latest):
        for name in tasks:
            self.runs[pipeline, run_id].next_attempt(name, None)
        self.requeue(pipeline, run_id)

    def requeue(self, pipeline, run_id):
        if (run := self.runs[pipeline, run_id]).facts.has_ended:
            run.change(state="queued", started_at=None, ended_at=None)

    def discard(self, pipeline, run_id):
        del self.runs[pipeline, run_id]

    def page_url(self, pipeline, run_id=None, task=None):
        return "/".join(filter(None, ["https://airflow.example", pipeline, run_id, task]))


def _mark(run):
    return RunMark(run.pipeline, run.run_id, run.facts.stamp, run.changed_at)


class Stage:
    def __init__(self, settings, clock):
        self.settings, self.clock = replace(settings, egress_allow=(ALLOWED_HOST,)), clock
        self.airflow = StagedAirflow(settings)
        self.restart()
        with self.services.store.write() as session:
            add_principal(session, "data")
        self.connect("shop", "postgresql", {"host": "db.invalid"}, user="u", password="p")

    def restart(self, **settings):
        self.settings = replace(self.settings, **settings)
        self.services = self.airflow.services = Services(self.settings, self.airflow, None)
        self._http = TestClient(create_rpc_app(self.services, _authenticate))
        self.rpc = self.rpc_of("ann")

    def rpc_of(self, person):
        def answer(request):
            headers = dict(request.headers)
            response = self._http.post(request.url.path, content=request.content, headers=headers)
            return httpx.Response(response.status_code, json=response.json())

        http = httpx.Client(transport=httpx.MockTransport(answer))
        return Filament(base_url="http://testserver", token=person, httpx_client=http)

    def connect(self, name, kind="generic", config=None, **secret):
        new = NewConnection(
            name=name, scope="group", owner_group="data", type=kind, config=config or {}, secret=secret
        )
        self.services.connections.create(ADMIN, new)

    def save(self, *tasks, name="shop", **keys):
        """Creates or changes the pipeline, and returns its id."""
        document = {"name": name, "ownerGroup": "data", "options": {"concurrency": "Allow"}}
        pipeline = Pipeline.model_validate(document | {"tasks": tasks or [load()], **keys})
        stored = self.services.edits.replaceable(ADMIN, name, "data")
        with self.services.store.write() as session:
            plan = self.services.pipelines.check(session, ADMIN, pipeline)
            row = self.services.pipelines.save(
                session, ADMIN, stored and session.merge(stored.row), pipeline, plan
            )
        self.services.publisher.publish()
        return row.id

    def tick(self, seconds=0):
        """Time passes, and the server does its chores."""
        self.clock.shift(seconds)
        self.services.runs.watch()
        self.services.runs.tracker.sweep()
        for lane in self.services.outbox.deliver():
            lane.join()

    def query(self, sql):
        with self.services.store.engine.connect() as connection:
            return connection.exec_driver_sql(sql).all()


async def _authenticate(request, bearer):
    return PEOPLE[bearer.credentials]


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Copying it is quicker than migrating a new one."""
    path = tmp_path_factory.mktemp("store") / "store.db"
    Store(path).engine.dispose()
    return path


@pytest.fixture
def stage(settings, empty_store):
    settings.home.mkdir()
    if empty_store.exists():  # Not with --store=postgres.
        shutil.copy(empty_store, settings.store_path)
    with time_machine.travel(START, tick=False) as clock:
        yield Stage(settings, clock)


@pytest.fixture
def receiver():
    with running_receiver() as running:
        yield running
