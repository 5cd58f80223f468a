"""Faults in a resource, each with the key that holds it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from airflow_nova.errors import ConfigError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

M = TypeVar("M", bound=BaseModel)
KeyPath = tuple[str | int, ...]


class Problem(NamedTuple):
    path: KeyPath
    message: str

    @property
    def key(self) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).lstrip(".")

    def __str__(self) -> str:
        return f"{self.key}: {self.message}" if self.path else self.message


def closest(word: str, known: Iterable[str]) -> str:
    """The advice for a name that is not among the known ones."""
    names = list(known)
    if near := difflib.get_close_matches(word, names, n=1):
        return f"did you mean {near[0]}?"
    return f"use one of {', '.join(names[:20])}" if names else "none is defined"


def problems_of(error: ValidationError, model: type[BaseModel], path: KeyPath = ()) -> Iterator[Problem]:
    for detail in error.errors(include_url=False):
        where = tuple(part for part in detail["loc"] if part != "[key]")
        yield Problem((*path, *where), _message(detail, model))


def validated(model: type[M], data: Any, *path: str) -> M:
    """The model, or a ConfigError with every problem."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise ConfigError("; ".join(map(str, problems_of(error, model, path)))) from None


def _message(detail: ErrorDetails, model: type[BaseModel]) -> str:
    found = detail["input"]
    match detail["type"]:
        case "extra_forbidden":
            *parents, key = detail["loc"]
            return f"unknown key; {closest(str(key), _keys_at(model, parents))}"
        case "missing":
            return "this key is required; add it"
        case "value_error":
            return str(detail["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"found {_describe(found)}; give keys with values"
        case "list_type":
            return f"found {_describe(found)}; give a list, such as [a, b]"
        case "too_short":
            return "this is empty; give at least one entry"
    return f"found {_describe(found)}; {detail['msg'].replace('Input should', 'it should')}"


def _describe(value: Any) -> str:
    match value:
        case None:
            return "nothing"
        case list():
            return "a list"
        case dict():
            return "keys with values"
    return repr(value)[:80]


def _keys_at(model: type[BaseModel], path: Iterable[str | int]) -> list[str]:
    for part in path:
        # A list index or a free key leads to no field, and the model stays the same.
        field = next((f for f in model.model_fields.values() if f.alias == part), None)
        model = (field and _model_in(field.annotation)) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
