"""JSON Schemas of a bundle's files, for completion and checks in editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from airflow_nova.resources.base import Model
from airflow_nova.resources.bundle.models import BundleFile, PipelineFile, PolicyFile, ProjectFile, StreamFile

_FILES: dict[str, type[Model]] = {
    "pipeline": PipelineFile,
    "stream": StreamFile,
    "project": ProjectFile,
    "policy": PolicyFile,
}
_VARIABLE = {"type": "string", "pattern": r"\$\{var\."}


class _WithVariables(GenerateJsonSchema):
    """A `${var.*}` may stand where a number, a flag, a choice or a name is due."""

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        return {"anyOf": [super().int_schema(schema), _VARIABLE]}

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        return {"anyOf": [super().bool_schema(schema), _VARIABLE]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        return {"anyOf": [super().literal_schema(schema), _VARIABLE]}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        plain = super().str_schema(schema)
        return {"anyOf": [plain, _VARIABLE]} if "pattern" in plain else plain


def editor_schema(kind: str) -> dict[str, Any]:
    """`kind` is `bundle`, `pipeline`, `stream`, `project` or `policy`."""
    if kind == "bundle":
        schema = BundleFile.model_json_schema()
    else:
        schema = _FILES[kind].model_json_schema(schema_generator=_WithVariables)
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
