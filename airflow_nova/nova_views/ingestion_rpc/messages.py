"""Protobuf's JSON conventions, as pydantic types."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, PlainSerializer, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import CoreSchema, core_schema

from airflow_nova.control.store.tables import ConnectionRow, PipelineRow
from airflow_nova.resources.pipeline import NAMESPACE

TENANT = NAMESPACE
NOT_STORABLE = "the body holds a NUL character or a number that is too large; remove it"

Int32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Int64 = Annotated[int, Field(ge=-(2**63), lt=2**63), PlainSerializer(str, when_used="json")]
Millis = Annotated[
    datetime, PlainSerializer(lambda moment: str(round(moment.timestamp() * 1000)), when_used="json")
]
"""For responses. A request's time is an `Int64`."""


class Message(BaseModel):
    """Reads camelCase and snake_case, and ignores nulls and unknown fields. None is left out of answers."""

    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True, validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {
                name: value for name, value in fields.items() if value is not None or name in _required(cls)
            }
        return fields


@cache
def _required(model: type[Message]) -> set[str]:
    """Only answers have such fields."""
    return {name for name, field in model.model_fields.items() if field.is_required()}


@dataclass(frozen=True)
class Prefixed:
    """Marks a `Literal` of lower-case words as an enum: `full` is `READ_MODE_FULL` on the wire.

    `UNSPECIFIED` is None, so it is accepted where the type allows None.
    """

    prefix: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            self._word,
            handler(source),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda word: self.prefix + word.upper(), when_used="json-unless-none"
            ),
        )

    def _word(self, value: Any) -> Any:
        if not (isinstance(value, str) and value.startswith(self.prefix)):
            return value
        word = value.removeprefix(self.prefix).lower()
        return None if word == "unspecified" else word


class Audited(Message):
    created_at: Millis | None = None
    updated_at: Millis | None = None
    deleted_at: Millis | None = None
    created_by_user_id: str | None = None
    updated_by_user_id: str | None = None
    deleted_by_user_id: str | None = None

    @staticmethod
    def fields_of(row: ConnectionRow | PipelineRow) -> dict[str, Any]:
        return {
            "created_at": row.created_at,
            "updated_at": row.changed_at,
            "deleted_at": row.deleted_at,
            "created_by_user_id": row.created_by,
            "updated_by_user_id": row.changed_by,
            "deleted_by_user_id": row.deleted_by,
        }


class ById(Message):
    id: str = ""


def is_storable(value: Any) -> bool:
    match value:
        case str():
            return "\0" not in value
        case float():
            return math.isfinite(value)
        case list():
            return all(map(is_storable, value))
        case dict():
            return all(map(is_storable, value)) and all(map(is_storable, value.values()))
    return True
