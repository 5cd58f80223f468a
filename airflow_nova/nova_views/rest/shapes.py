"""The conventions of request and response bodies."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from airflow_nova.resources.base import MAX_TEXT


class Shape(BaseModel):
    """camelCase on the wire. Types only: a rule's refusal is a 400, and a mistyped field a 422."""

    model_config = ConfigDict(
        alias_generator=to_camel, serialize_by_alias=True, validate_by_name=True, str_max_length=MAX_TEXT
    )


def omitted_if_empty(default: Any = None, **options: Any) -> Any:
    return Field(default=default, exclude_if=lambda value: not value, **options)


def omitted_if_none() -> Any:
    return Field(default=None, exclude_if=lambda value: value is None)
