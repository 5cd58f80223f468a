"""Kubernetes' definitions of the custom resources, made from their models."""

from __future__ import annotations

import inspect
from typing import Any

import yaml
from pydantic import BaseModel

from airflow_nova.resources.custom_resource import API_GROUP, API_VERSION
from airflow_nova.resources.custom_resource_kinds import KINDS, Status, plural

Schema = dict[str, Any]

# Defaults are left out: Kubernetes would write them into each resource, where they would outlive ours.
_KEPT = ("type", "description", "enum", "required", "minimum", "maximum", "minItems", "maxItems")
_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
_SHORT_NAMES = {"Pipeline": ["pipe"]}


def definitions_yaml() -> str:
    return yaml.safe_dump_all(map(_definition, KINDS), sort_keys=False, width=110)


def _definition(kind: str) -> Schema:
    spec = _schema_of(KINDS[kind])["properties"]["spec"]
    schema = {
        "type": "object",
        "description": inspect.getdoc(KINDS[kind]),
        "required": ["spec"],
        "properties": {"spec": spec, "status": _schema_of(Status)},
    }
    version = {
        "name": API_VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": "Ready", "type": "boolean", "jsonPath": ".status.ready"},
            {"name": "Message", "type": "string", "jsonPath": ".status.conditions[0].message"},
            {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
        ],
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind, "plural": plural(kind), "singular": kind.lower(), "categories": ["nova"]}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural(kind)}.{API_GROUP}"},
        "spec": {
            "group": API_GROUP,
            "scope": "Namespaced",
            "names": names | ({"shortNames": _SHORT_NAMES[kind]} if kind in _SHORT_NAMES else {}),
            "versions": [version],
        },
    }


def _schema_of(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema()
    return _structural(schema, schema.get("$defs", {}))


def _structural(node: Schema, shared: Schema) -> Schema:
    """Kubernetes takes no references and one type for each value. Nova checks what has several."""
    own = {key: value for key, value in node.items() if key not in ("$ref", "anyOf")}
    if "$ref" in node:
        return _structural(shared[node["$ref"].rpartition("/")[2]] | own, shared)
    choices = [choice for choice in node.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        return _structural(choices[0] | own, shared)
    if not isinstance(node.get("type"), str):
        return {key: node[key] for key in ("description",) if key in node} | _ANYTHING
    # Copied, or YAML would write a list that two places share as an alias.
    result = {
        key: list(node[key]) if key in ("enum", "required") else node[key] for key in _KEPT if key in node
    }
    if "const" in node:
        result["enum"] = [node["const"]]
    if node["type"] == "array":
        result["items"] = _structural(node.get("items", {}), shared)
    elif "properties" in node:
        result["properties"] = {key: _structural(each, shared) for key, each in node["properties"].items()}
    elif node["type"] == "object":
        values = node.get("additionalProperties")
        result["additionalProperties"] = _structural(values if isinstance(values, dict) else {}, shared)
    return result
