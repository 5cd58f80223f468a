"""What a cluster is given, and how Nova finds it."""

import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from airflow_nova.cli.main import app
from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.kubernetes import check_kubernetes
from airflow_nova.resources.bundle.document import parse_document
from airflow_nova.resources.custom_resource_kinds import KINDS, plural, read_resource
from tests.kubernetes.examples import EVERYTHING, WAREHOUSE

ROOT = Path(__file__).parents[2]
CRDS = (ROOT / "deploy" / "crds.yaml").read_text()
SCHEMAS = {
    each["spec"]["names"]["kind"]: each["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    for each in yaml.safe_load_all(CRDS)
}
FREE = "x-kubernetes-preserve-unknown-fields"
KEYWORDS = {"type", "description", "enum", "required", "properties", "items", "additionalProperties", FREE}
LIMITS = {"minimum", "maximum", "minItems", "maxItems"}


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")]
    for each in inner:
        if each is not None:
            yield from nodes(each)


def check_accepted_whole(resource):
    """Kubernetes drops a key that the schema does not name, so here that is an error."""
    schema = yaml.safe_load(yaml.safe_dump(SCHEMAS[resource["kind"]]))
    for node in [node for node in nodes(schema) if "properties" in node]:
        node["additionalProperties"] = False
    jsonschema.validate({key: resource[key] for key in ("spec", "status") if key in resource}, schema)


def test_the_kept_definitions_are_current():
    printed = CliRunner().invoke(app, ["kubernetes", "crds"]).stdout
    assert printed == CRDS, "run `nova kubernetes crds > deploy/crds.yaml`"


@pytest.mark.parametrize("kind", KINDS)
def test_a_schema_is_structural(kind):
    for node in nodes(SCHEMAS[kind]):
        assert node.keys() <= KEYWORDS | LIMITS
        assert node.get(FREE) or node["type"] in ("object", "array", "string", "integer", "number", "boolean")
        assert ("items" in node) == (node.get("type") == "array")
        assert ("properties" in node) + ("additionalProperties" in node) == (node.get("type") == "object")


def test_the_schemas_take_the_examples_and_the_status_that_nova_writes(cluster):
    cluster.sync(*EVERYTHING)
    for resource in EVERYTHING:
        check_accepted_whole(resource | {"status": cluster.status(resource)})


def test_the_manuals_resources_are_valid():
    blocks = re.findall(
        r"```yaml\n(apiVersion.*?)```", (ROOT / "docs" / "kubernetes.md").read_text(), re.DOTALL
    )
    texts = [text for block in blocks for text in block.split("---\n")]
    for text in texts:
        check_accepted_whole(yaml.safe_load(text))
    assert {read_resource(parse_document(text).data).kind for text in texts} == KINDS.keys()


def test_the_role_allows_what_the_sync_does_and_no_more():
    role, _ = yaml.safe_load_all((ROOT / "deploy" / "rbac.yaml").read_text())
    allowed = {(verb, name) for rule in role["rules"] for verb in rule["verbs"] for name in rule["resources"]}
    assert allowed == {
        pair for name in map(plural, KINDS) for pair in [("list", name), ("patch", f"{name}/status")]
    }


def test_the_check_counts_resources_or_names_the_fix(cluster, monkeypatch, tmp_path):
    cluster.apply(WAREHOUSE)
    assert check_kubernetes(cluster.settings) == f"resources in the namespace {cluster.namespace}: 1"
    for status, fix in ((401, "token"), (403, "deploy/rbac.yaml"), (404, "nova kubernetes crds")):
        with pytest.raises(NotConfiguredError, match=fix):
            check_kubernetes(replace(cluster.settings, kubernetes_namespace=f"answers-{status}"))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    with pytest.raises(NotConfiguredError, match="no Kubernetes cluster was found"):
        check_kubernetes(cluster.settings)
