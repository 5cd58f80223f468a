"""The packaged example, from its files to a real Airflow and back."""

import shutil
from importlib.resources import files

import pytest

from airflow_nova.cli.project_checks import require_projects_compile
from airflow_nova.client.api import ApiError
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.bundle.report import BundleError
from tests.support.bundles import unique
from tests.support.nova import json_lines

POLICY = """\
kind: Policy
name: {name}
tables: ["warehouse.${{var.schema}}.customers"]
exempt: [{group}]
masks: [{{columns: [lifetime_value]}}]
"""


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(files("airflow_nova") / "examples/customers", tmp_path / "customers")


def edit(path, *changes):
    text = path.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def test_validate_reports_what_does_not_compile(example, home):
    require_projects_compile(Bundle(example).resolve(["demo", "prod"], "ada"))
    project = example / "resources/customers.yaml"
    edit(project, ("regexp_replace(", "no_such("), ("LIMIT :top", "LIMIT :tops"), ("row.euros", "row.euro"))
    rule, endpoint, report = home.nova("bundle", "validate", example, code=2).stderr.splitlines()[-3:]
    assert "without_currency" in rule and "no_such" in rule
    assert "endpoints.best_customers.sql: line 5:7: `params` has no tops; did you mean top?" in endpoint
    line = project.read_text().splitlines().index("    template: |") + 1
    assert f"resources/customers.yaml:{line}: reports.countries.template: line 5:" in report


def test_a_file_of_the_bundle_wins_over_a_digest(example):
    def source():
        [target] = Bundle(example).resolve(["prod"], "ada")
        return target.pipelines[0].work.recipe.sources["sheet"].digest, list(target.pipelines[0].files)

    project = example / "resources/customers.yaml"
    edit(project, ("    exclude:", f"    digest: {'a' * 64}\n    exclude:"))
    assert source() == (None, ["data/customers.xlsx"])
    (example / "data/customers.xlsx").unlink()
    assert source() == ("a" * 64, [])
    edit(project, (f"    digest: {'a' * 64}\n", ""))
    with pytest.raises(BundleError, match=r"customers\.xlsx"):
        source()


def test_a_project_and_a_policy_from_deploy_to_destroy(server, example):
    group, readers, name, schema = server.group(), server.group("select"), unique("p"), unique("s")
    author, reader = server.user(group), server.user(readers)
    project, policy = example / "resources/customers.yaml", example / "resources/policy.yaml"
    owner = [("ownerGroup: data", f"ownerGroup: {group}"), ("pipeline-data", f"pipeline-{group}")]
    edit(example / "bundle.yaml", *owner, ("schema: crm", f"schema: {schema}"))
    edit(project, ("name: customers", f"name: {name}"), ("[data]", f"[{group}]"))
    edit(project, ("    params:\n      country:", f"    callers: [{readers}]\n    params:\n      country:"))
    edit(project, ('"0 6 * * *"', '"0 6 * * *", enabled: false'))
    policy.write_text(POLICY.format(name=name, group=group))
    membership = {"group": readers, "user": reader.name}
    server.client.call("attributes_put", membership, body={"attributes": {"country": "FR"}})
    at = {"project": name, "branch": "main"}

    def bundle(*arguments):
        return server.nova("bundle", *arguments, example, "-t", "prod", **author.environment).stdout

    def actions(*arguments):
        return {line["kind"]: line["action"] for line in json_lines(bundle(*arguments))}

    def best(person):
        return person.call("governance_call_endpoint", at | {"name": "best_customers"}, body={})["rows"]

    assert actions("deploy") == {"project": "created", "policy": "created"}
    bundle("run", name)
    assert best(author)[0] == ["Customer Three", "three@example.com", "2480.75"] and len(best(author)) == 3
    assert ["Customer Three", None, None] in best(reader)
    assert "6 customers in all" in author.call("governance_render_report", at | {"name": "countries"})["html"]
    assert actions("deploy") == {"project": "unchanged", "policy": "unchanged"}

    edit(project, ("default: 3", "default: 2"))
    edit(policy, ("[lifetime_value]", "[tier]"))
    assert actions("deploy") == {"project": "updated", "policy": "updated"}
    assert len(best(author)) == 2 and ["Customer Three", None, "2480.75"] in best(reader)
    assert actions("rollback") == {"project": "updated", "policy": "updated"}
    assert len(best(author)) == 3 and ["Customer Three", None, None] in best(reader)

    project.unlink()
    server.nova("bundle", "generate", "--project", name, example, **author.environment)
    assert actions("plan") == {"project": "unchanged", "policy": "would-update"}

    assert actions("destroy", "--yes") == {"project": "deleted", "policy": "deleted"}
    with pytest.raises(ApiError, match="404"):
        best(author)
    assert len(server.rows(f"{schema}.customers")) == 6
