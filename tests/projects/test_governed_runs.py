"""Main's policies, and those of lake tables, on what other commits write and on what sources show."""

import pytest

from airflow_nova.control.projects.views import Address
from airflow_nova.control.store.tables.policies import MembershipRow
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.resources.object_keys import file_key
from airflow_nova.resources.recipe.task import RecipeTask
from tests.policies.support import Governed
from tests.policies.test_following import task
from tests.projects.support import MAIN, PROJECT, caller

TRIAL = f"{PROJECT}/branches/trial"
CALLS = "Name,Tel.\nAda,030-SECRET\n,331-SECRET\n"


@pytest.fixture
def lake(api):
    """Sales is bound by a mask on the element `phone`, which the branch `trial` has never heard of."""
    api("ann", f"POST {MAIN}/uploads", body={"name": "calls.csv", "source": "crm", "text": CALLS})
    elements = {"name": {"rules": ["required"]}, "phone": {}, "mobile": {}}
    api("ann", f"POST {MAIN}/elements", body={"entries": elements})
    api("ann", f"POST {MAIN}/sources/crm/mappings", body={"mappings": {"Name": "name", "Tel.": "phone"}})
    api("ann", f"POST {MAIN}/targets", body={"entries": {"clean": {"to": {"schema": "s"}, "table": "calls"}}})
    api("ann", f"POST {PROJECT}/branches", body={"name": "trial"})
    api("admin", f"POST {MAIN}/policies", body={"entries": {"pii": {"masks": [{"columns": ["phone"]}]}}})
    return Governed(api.services.settings)


def run_trial(api, lake):
    recipe = api.services.projects.commits.open(caller("admin"), Address("shop", "trial")).recipe
    pinned = RecipeTask(project="shop", recipe=recipe, sandbox="trial")
    objects = FolderObjects(lake.settings.objects_dir)
    files = {path: objects.path(file_key("sales", digest)) for path, digest in pinned.uploads.items()}
    return task(lake, files, recipe=pinned)


def remap(api, at):
    api("admin", f"DELETE {at}/sources/crm/mappings?columns=Tel.")
    api("admin", f"POST {at}/sources/crm/mappings", body={"mappings": {"Tel.": "mobile"}})


def test_a_mask_on_an_element_holds_where_its_column_is_mapped_otherwise(api, lake):
    remap(api, TRIAL)
    assert run_trial(api, lake).error is None
    assert lake.ann("SELECT name, mobile FROM s.calls_sandbox_trial") == [("Ada", None)]
    assert lake.ann("SELECT tel FROM s.shop_crm_invalid_sandbox_trial") == [(None,)]
    remap(api, MAIN)
    assert api("ann", f"GET {MAIN}/sources/crm/sample")["rows"][0] == ["Ada", None]


def test_the_error_of_a_commit_without_mains_policy_quotes_no_value(api, lake):
    api("admin", f"PATCH {TRIAL}/sources/crm", body={"changes": {"types": {"Tel.": "integer"}}})
    error = run_trial(api, lake).error
    assert "line 2" in error and "SECRET" not in error


def test_a_lake_source_is_seen_as_a_query_would_see_it(api):
    lake = Governed(api.services.settings)
    lake.fill("s")
    lake.run("CREATE VIEW s.everyone AS TABLE s.people")
    api("ann", f"POST {MAIN}/sources", body={"entries": {"staff": {"lake": "warehouse.s.everyone"}}})
    first = api("ann", f"GET {MAIN}")["head"]["id"]
    api("admin", f"POST {MAIN}/sources/staff/analysis")
    own_rows = {"tables": ["warehouse.s.people"], "rowFilter": "lower(name) = ${caller.first_name}"}
    api.services.policies.put(caller("admin"), "own", None, own_rows)
    with api.services.store.write() as session:
        session.add(MembershipRow(sub="ann", owner_group="sales", attributes={"first_name": "ada"}))
    assert ["distinct" in str(api(each, f"GET {MAIN}/diff?since={first}")) for each in ("ann", "admin")] == [
        False,
        True,
    ]
    assert [row[2] for row in api("ann", f"GET {MAIN}/sources/staff/sample")["rows"]] == ["Ada"]


def test_a_typo_in_a_mask_for_the_whole_project_is_refused(api, lake):
    def mask(name, *columns, status=200):
        policies = {name: {"masks": [{"columns": columns}]}}
        return api("admin", f"POST {MAIN}/policies", status, {"entries": policies})

    assert "named phnoe; did you mean phone?" in mask("a", "phnoe", status=400)["error"]
    assert "named tell; did you mean tel?" in mask("a", "tell", status=400)["error"]
    # These may come later.
    mask("b", "passport", "mobile", "mobile2")
    api("admin", f"POST {MAIN}/elements", body={"entries": {"passports": {}}})


def test_only_a_trusted_group_reads_a_source_that_is_code(api):
    connection = {"name": "own", "scope": "managed", "type": "dlt", "config": {"module": "shop"}}
    api("admin", "POST /connections", 201, connection | {"secret": {}, "usableBy": ["sales"]})
    sources = {"entries": {"code": {"from": {"connection": "own"}}}}
    assert "trusted_groups" in api("ann", f"POST {MAIN}/sources", 403, sources)["error"]
    api("admin", f"POST {MAIN}/sources", body=sources)
    assert "trusted_groups" in api("ann", f"GET {MAIN}/sources/code/sample", 403)["error"]
