"""A connector's pydantic models, as the fields of a form."""

from __future__ import annotations

from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, JsonValue
from pydantic.fields import FieldInfo

from airflow_nova.nova_views.ingestion_rpc.messages import Message, Prefixed
from airflow_nova.providers.connectors import Connector
from airflow_nova.providers.connectors.settings import Kept, When, fields_of, mark_of, submodel

FieldType = Literal["string", "int", "bool", "secret", "enum", "object", "list"]
Scope = Literal["connection", "pipeline"]
_TYPES: dict[Any, FieldType] = {int: "int", bool: "bool", Literal: "enum", dict: "object", list: "list"}


class ConfigField(Message):
    name: str
    type: Annotated[FieldType, Prefixed("FIELD_TYPE_")]
    required: bool
    default: JsonValue = None
    enum: list[dict[str, str]]
    help: str
    scope: Annotated[Scope, Prefixed("FIELD_SCOPE_")]
    secret: bool
    fields: list[ConfigField]
    visible_when: dict[str, Any] | None = None


def config_fields(connector: Connector) -> list[ConfigField]:
    shared = fields_of(connector.settings)
    of_node = (field for field in _fields(connector.node, "pipeline") if field.name not in shared)
    return [*_fields(connector.settings, "connection"), *of_node]


def _fields(model: type[BaseModel], scope: Scope) -> list[ConfigField]:
    return [_field(name, field, scope) for name, field in fields_of(model).items()]


def _field(name: str, field: FieldInfo, scope: Scope) -> ConfigField:
    kept, when, inner = mark_of(field, Kept), mark_of(field, When), submodel(field)
    is_secret = bool(kept and kept.secret)
    options = get_args(field.annotation)
    annotation = options[0] if NoneType in options else field.annotation
    plain = _TYPES.get(get_origin(annotation) or annotation, "object" if inner else "string")
    return ConfigField(
        name=name,
        type="secret" if is_secret else plain,
        required=field.is_required(),
        default=None if field.is_required() else field.get_default(call_default_factory=True),
        enum=[{"value": word, "label": word} for word in get_args(annotation) if plain == "enum"],
        help=" ".join((field.description or "").split()),
        scope=scope,
        secret=is_secret,
        fields=_fields(inner, scope) if inner else [],
        visible_when=when and {"field": when.field, "values": [when.value]},
    )
