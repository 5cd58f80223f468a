"""The subject, built from memberships and from a provider that these tests serve on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from airflow_nova.control import subjects as subjects_module
from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import Account
from airflow_nova.control.policies import Policies
from airflow_nova.control.store import Store
from airflow_nova.control.subjects import Subjects
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.recipe import Recipe
from airflow_nova.settings import Settings
from tests.policies.support import OWN_REGION, rows

GROUPS = frozenset(["data", "sales"])
ANN = Caller("1", "ann", "Ann", GROUPS, is_admin=False, email="ann+1@example.com")
ROOT = Caller("2", "root", "Root", frozenset(["data"]), is_admin=True)
DIRECTORY = SimpleNamespace(
    groups=lambda: set(GROUPS), users=lambda: [Account("1", "ann", "Ann", ANN.email, True, GROUPS)]
)


def services(home, *egress_allow):
    settings = Settings(home, egress_allow=egress_allow)
    store = Store(settings.store_path)
    subjects = Subjects(settings, store)
    policies = Policies(settings, store, Audit(store), DIRECTORY, None, subjects)
    return SimpleNamespace(store=store, subjects=subjects, policies=policies, sources=policies.attributes)


@pytest.fixture
def nova(settings):
    return services(settings.home, "127.0.0.1")


@pytest.fixture
def provider():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, self.headers["X-Key"]))
            status, body = server.answers[self.path.partition("?")[0]]
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.answers, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def added(nova):
    attributes = nova.subjects.of(ANN).attributes
    return {name: value for name, value in attributes.items() if name not in ("user", "email", "groups")}


def test_a_providers_answer_is_cached_and_an_outage_narrows_access(nova, provider, lake, monkeypatch):
    def count():
        return len(rows(lake.engine_of_ann.granted(nova.subjects.grant(ANN)[0]), "TABLE s.people"))

    nova.policies.put(ROOT, "own", None, {"tables": ["warehouse.s.people"], "rowFilter": OWN_REGION})
    provider.answers["/a"] = 200, {"found": [{"Region": "eu", "user": "root", "nested": {}}]}
    view = nova.sources.set_provider(
        ROOT, "data", f"{provider.url}/a", {"X-Key": "hush-hush"}, "found.0", 300
    )
    assert (count(), count()) == (3, 3)
    assert provider.asked == [("/a?email=ann%2B1%40example.com", "hush-hush")]
    assert nova.subjects.of(ANN).attributes["user"] == "ann"
    assert "hush" not in view.model_dump_json()
    assert not any(b"hush" in path.read_bytes() for path in lake.settings.home.glob("store.db*"))

    provider.answers["/a"] = 500, {}
    later = subjects_module.time.monotonic() + 301
    monkeypatch.setattr(subjects_module, "time", SimpleNamespace(monotonic=lambda: later))
    assert count() == 0


@pytest.mark.parametrize(
    "answer", [(500, {"b": 1}), (302, {"b": 1}), (200, "<html>"), (200, [1]), (200, {"b": "x" * 2**20})]
)
def test_when_one_provider_fails_only_memberships_count(nova, provider, answer):
    provider.answers = {"/a": (200, {"blocked": ["x"], "tier": 1}), "/b": (200, {"blocked": "y"})}
    nova.sources.set_membership(ROOT, "data", "ann", {"Tier": 2})
    for group, path in (("data", "/a"), ("sales", "/b")):
        nova.sources.set_provider(ROOT, group, provider.url + path, None, "", 0)
    assert added(nova) == {"blocked": ["x", "y"], "tier": 2}
    provider.answers["/b"] = answer
    assert added(nova) == {"tier": 2}


def test_the_egress_guard_stands_before_a_provider(nova, provider, settings):
    provider.answers["/a"] = 200, {"region": "eu"}
    nova.sources.set_provider(ROOT, "data", f"{provider.url}/a", {"X-Key": "k"}, "", 0)
    with pytest.raises(ConfigError, match="needs them again"):
        nova.sources.set_provider(ROOT, "data", f"{provider.url}/b", None, "", 0)
    guarded = services(settings.home)
    with pytest.raises(ConfigError, match="egress_allow"):
        guarded.sources.set_provider(ROOT, "sales", provider.url, None, "", 0)
    assert (added(guarded), provider.asked) == ({}, [])


@pytest.mark.parametrize(
    "given", [{"user": "x"}, {"a b": 1}, {"a": None}, {"a": "\0"}, {"a": [[1]]}, {"a": 2**70}]
)
def test_a_faulty_attribute_is_refused(nova, given):
    with pytest.raises(ConfigError, match="attributes:"):
        nova.sources.set_membership(ROOT, "data", "ann", given)


def test_a_misspelt_role_is_refused(nova):
    with pytest.raises(ConfigError, match="did you mean sales"):
        nova.policies.put(ROOT, "p", None, {"tables": ["warehouse.s.t"], "rowFilter": "a", "roles": ["Sale"]})


def test_a_member_does_not_lock_themselves_out_by_omission(nova):
    policy = {"tables": ["warehouse.s.t"], "rowFilter": "a"}
    with pytest.raises(ConfigError, match="put your group under `exempt`"):
        nova.policies.put(ANN, "p", "data", policy)
    nova.policies.put(ANN, "p", "data", policy | {"exempt": ["data"]})
    nova.policies.remove(ANN, "p")


def test_a_filter_cannot_probe_what_is_masked_from_its_author(nova, lake):
    people = {"tables": ["warehouse.s.people"]}
    nova.policies.put(ROOT, "mask", None, people | {"masks": [{"columns": ["ssn"]}]})
    nova.policies.put(ANN, "probe", "data", people | {"rowFilter": "ssn LIKE '%1'", "roles": ["data"]})
    with pytest.raises(ConfigError, match="masked from its author"):
        lake.ann("TABLE s.people")


def test_a_projects_policies_govern_its_samples_and_outlive_it(nova):
    def change(method, caller, *arguments):
        with nova.store.write() as session:
            getattr(nova.policies, method)(session, caller, "shop", *arguments)

    def sight(source, on_main=True):
        return nova.policies.source_sight(ANN, "shop", source, {"E-Mail": "email", "Zip": None}, on_main)

    policies = {"mail": Policy(masks=[{"columns": ["email"]}]), "own": Policy(source="crm", row_filter="a")}
    change("set_project", ROOT, "data", Recipe(policies=policies))
    assert sight("web") == (False, {"E-Mail"})
    assert sight("crm").hides_rows and sight("web", on_main=False).hides_rows
    for lift in (("set_project", ANN, "data", Recipe()), ("retire_project", ANN)):
        with pytest.raises(ForbiddenError, match="binds you"):
            change(*lift)
    change("retire_project", ROOT)
    change("set_project", ROOT, "data", Recipe())
    assert sight("web").masked == {"E-Mail"}
    with pytest.raises(ConflictError):
        change("set_project", ROOT, "sales", Recipe())
    nova.policies.remove(ROOT, "mail", "project/shop")
    assert sight("web").is_open
