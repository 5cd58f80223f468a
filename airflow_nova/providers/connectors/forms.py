"""A connector's settings as JSON Schema, with what a form needs to know beyond their types."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

from airflow_nova.providers.connectors.settings import NO_EFFECT, Kept, When, fields_of, mark_of, submodel

Schema = dict[str, Any]


def form_schema(model: type[BaseModel]) -> Schema:
    """A secret is `writeOnly`, and `x-when` names the sibling's value under which a setting applies."""
    schema = model.model_json_schema()
    _mark(model, schema, schema.get("$defs", {}))
    return schema


def _mark(model: type[BaseModel], schema: Schema, definitions: Schema) -> None:
    properties = schema["properties"]
    for name, field in fields_of(model).items():
        if (kept := mark_of(field, Kept)) and kept.secret:
            properties[name]["writeOnly"] = True
        if when := mark_of(field, When):
            properties[name]["x-when"] = {"field": when.field, "value": when.value}
        if (inner := submodel(field)) and inner.__name__ in definitions:
            _mark(inner, definitions[inner.__name__], definitions)
        if field.description == NO_EFFECT:
            del properties[name]
