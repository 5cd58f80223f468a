import json
from dataclasses import replace

import pytest

from tests.support.bundles import notebook, printed, unique, write_bundle
from tests.support.people_api import PeopleApi
from tests.support.s3 import new_bucket, running_s3

PATH = "/notebooks/sales/a b.ipynb"
ON_ONE = [f"PUT {PATH}", f"GET {PATH}/versions", f"GET {PATH}/parameters", f"DELETE {PATH}"]
BODY = json.loads(notebook(parameters="# c\na = 'x'  # c\nb: int = 0x1\nc = f()\na = 2\n%magic"))


@pytest.fixture
def api(settings):
    return PeopleApi(settings)


def test_a_notebook_from_publication_to_deletion(api):
    assert api("ann", f"PUT {PATH}?dryRun=true", 200, BODY)["objectVersion"] == ""
    first = api("ann", f"PUT {PATH}", 200, BODY)
    assert first["parameters"] == [{"name": "a", "default": "x"}, {"name": "b", "default": "0x1"}]
    executed = BODY | {"cells": [BODY["cells"][0] | {"outputs": ["data"], "execution_count": 3}]}
    assert api("sam", f"PUT {PATH}", 200, executed) == first | {"unchanged": True}
    assert len(api.execute("SELECT * FROM audit")) == 1
    for number in range(59):
        last = api("ann", f"PUT {PATH}", 200, json.loads(notebook(str(number))))["objectVersion"]
    api("ann", f"PUT {PATH}", 429, BODY)
    versions = api("sam", f"GET {PATH}/versions")
    assert (len(versions), versions[0]["objectVersion"], versions[0]["uploadedBy"]) == (50, last, "Ann")
    assert [row["objectVersion"] for row in api("sam", "GET /notebooks")] == [last]
    assert api("sam", f"GET {PATH}/parameters") == {"parameters": [], "objectVersion": last}
    pinned = f"GET {PATH}/parameters?version={first['objectVersion']}"
    assert api("sam", pinned)["parameters"] == first["parameters"]
    for outsider in ("bob", "admin"):
        assert api(outsider, "GET /notebooks") == []
        for request in ON_ONE:
            assert api(outsider, request, 403, BODY) == {"error": "you are not a member of the group sales"}
    assert api("sam", f"DELETE {PATH}")["deletedVersions"] == 60
    api("sam", f"DELETE {PATH}", 404)
    api("sam", pinned, 404)
    assert api("sam", f"GET {PATH}/versions") == []


def test_bad_requests(api):
    for request in ON_ONE:
        api("ann", request.replace(".ipynb", ".py"), 400, BODY)
    for request in [*ON_ONE, "GET /notebooks"]:
        api("nobody", request, 401, BODY)
    api("ann", f"PUT {PATH}", 400, {"nbformat": 3})
    api("ann", f"PUT {PATH}", 413, json.loads(notebook("x" * 5 * 2**20)))
    api("ann", f"PUT {PATH}", 415)


def test_a_missing_or_unversioned_bucket(settings):
    with running_s3() as endpoint:
        for status, bucket in ((502, "absent"), (503, new_bucket(endpoint, None))):
            api = PeopleApi(replace(settings, notebook_bucket=bucket, s3_endpoint=endpoint))
            for request in [*ON_ONE, "GET /notebooks"]:
                api("ann", request, status, BODY)


def test_a_pipeline_runs_its_pinned_version_and_keeps_the_secret(server, tmp_path):
    name, secret = unique("nb"), unique("planted-")
    file = tmp_path / f"{name}.ipynb"

    def publish(mark):
        password = f"airflow_nova.connection('{name}').secret['password']"
        file.write_text(notebook(f"import airflow_nova; print('{mark}', {password})"))
        return json.loads(server.nova("notebook", "publish", file, "-g", "data").stdout)["objectVersion"]

    server.nova(
        "connection", "create", name, "-g", "data", "--type", "generic", "--secret", "password", input=secret
    )
    pinned = {"name": file.name, "objectVersion": publish("old"), "connections": [name]}
    pipeline = {"name": name, "options": {"retries": 0}, "tasks": [{"name": "n", "notebook": pinned}]}
    server.deploy(write_bundle(tmp_path / "bundle", [pipeline]))
    assert publish("new") in server.nova("notebook", "list").stdout
    assert pinned["objectVersion"] in server.nova("notebook", "versions", file.name, "-g", "data").stdout
    run = server.trigger(name)
    assert server.finished(name, run) == "success"
    results = server.results(name, run)
    assert printed((server.path / "objects" / results["tasks"]["n"]["notebook"]).read_text()) == "old ***\n"

    server.nova("notebook", "delete", file.name, "-g", "data")
    run = server.trigger(name)
    assert server.finished(name, run) == "failed"
    assert "was deleted" in server.results(name, run)["tasks"]["n"]["error"]
    assert secret not in str([results, server.client.call("connections_list")])
    assert [p for p in server.path.rglob("*") if p.is_file() and secret.encode() in p.read_bytes()] == []
