"""A connector's settings are pydantic models, which give its schema, its checks and what is stored."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import Required

T = TypeVar("T")
Values = dict[str, Any]
"""Settings by dotted path."""
_ADDRESS = re.compile("host|port$|endpoint|ur[il]|proxy|servers|srv", re.IGNORECASE)

NO_EFFECT = "Accepted, and has no effect in Nova."
Ignored = Annotated[T | None, Field(default=None, description=NO_EFFECT)]


class Config(BaseModel):
    """A connector's own settings, in snake case."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, str_max_length=4096, defer_build=True
    )


@dataclass(frozen=True)
class Kept:
    """Marks a setting that the driver reads, under `key` in a connection's config or secret."""

    key: str
    secret: bool = False


Port = Annotated[int, Field(ge=1, le=65535), Kept("port")]


@dataclass(frozen=True)
class When:
    """Marks a setting that applies only while its sibling `field` has this value."""

    field: str
    value: str


class NodeConfig(Config):
    """What a graph's node may set. It also has the fields of the load's `config`."""

    def load_options(self) -> dict[str, Any]:
        """Keys of a load's `from` or `to`, but for `schema` and `config`."""
        return {}


class ConnectionSettings(Config):
    """What a connection holds, in the ingestion API's terms."""

    required: ClassVar[Required | None] = None
    """What the REST API demands of a connection of this type. None: only the ingestion API makes one."""
    admin_only: ClassVar[str] = ""
    """What only administrators may do, if making such a connection does it."""

    @classmethod
    def hidden_hosts(cls, connection: Connection) -> dict[str, list[str]]:
        """The hosts that the driver works out, by the setting that it takes them from.

        Asked only of a connection that the egress guard binds, which it may also refuse.
        """
        return {}

    @classmethod
    def key_of(cls, path: str) -> str | None:
        kept = _kept(cls).get(path)
        return kept.key if kept else None

    @classmethod
    def path_of(cls, key: str) -> str | None:
        return next((path for path, kept in _kept(cls).items() if kept.key == key), None)

    @classmethod
    def is_secret(cls, path: str, value: Any = None) -> bool:
        """Without a value: whether it can be one."""
        return path in _kept(cls) and _kept(cls)[path].secret

    @classmethod
    def values_of(cls, config: Mapping[str, str]) -> Values:
        """The settings that a connection's config stands for."""
        values: Values = {path: value for key, value in config.items() if (path := cls.path_of(key))}
        for path, field in fields_of(cls).items():
            if path in values and field.annotation in (int, bool):
                with suppress(ValidationError):
                    values[path] = TypeAdapter(field.annotation).validate_python(values[path])
        return values

    @classmethod
    def completed(cls, connection: Connection) -> Connection:
        """With what follows from its secrets, which may be read only now."""
        return connection

    @classmethod
    def address(cls, connection: Connection) -> dict[str, str]:
        """Where its secrets are sent."""
        usual = {"port": str(cls.model_fields["port"].default)} if "port" in cls.model_fields else {}
        return usual | {
            k: v for k, v in (connection.config | connection.secret).items() if _ADDRESS.search(k)
        }

    def kept(self) -> Values:
        """The settings that the driver gets."""
        return flattened(self.model_dump(by_alias=True, exclude_unset=True))

    @classmethod
    def load_defaults(cls, settings: Values) -> dict[str, Any]:
        """Keys of `config`, for every load through this connection."""
        return {}


class SettingError(ValueError):
    """A model's check names the setting at fault."""

    def __init__(self, path: str, message: str) -> None:
        super().__init__(message)
        self.path = path


def require(model: BaseModel, *names: str, hint: str = "") -> None:
    for name in names:
        if not getattr(model, name):
            raise SettingError(name, f"this setting is required; add it{hint}")


def fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in model.model_fields.items()}


def mark_of(field: FieldInfo, kind: type[T]) -> T | None:
    return next((mark for mark in field.metadata if isinstance(mark, kind)), None)


def submodel(field: FieldInfo) -> type[BaseModel] | None:
    kinds = (field.annotation, *get_args(field.annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def flattened(config: Mapping[str, Any]) -> Values:
    """Nulls and empty texts count as absent. A whole number may have come as a float."""
    values: Values = {}
    for key, value in config.items():
        if isinstance(value, dict):
            values |= {f"{key}.{path}": inner for path, inner in flattened(value).items()}
        elif value is not None and value != "":
            values[key] = int(value) if isinstance(value, float) and value.is_integer() else value
    return values


def nested(model: type[BaseModel], values: Values) -> dict[str, Any]:
    """Undoes `flattened`. The keys of a free-form object may hold dots of their own."""
    fields = fields_of(model)
    config: dict[str, Any] = {}
    groups: dict[str, Values] = {}
    for path, value in values.items():
        name, dot, rest = path.partition(".")
        if dot and name in fields:
            groups.setdefault(name, {})[rest] = value
        else:
            config[path] = value
    for name, group in groups.items():
        if name in config:
            raise SettingError(name, "this is given both as a value and as an object; keep one")
        inner = submodel(fields[name])
        config[name] = nested(inner, group) if inner else group
    return config


@cache
def _kept(model: type[BaseModel]) -> dict[str, Kept]:
    def marks(model: type[BaseModel], prefix: str) -> Iterator[tuple[str, Kept]]:
        for name, field in fields_of(model).items():
            if inner := submodel(field):
                yield from marks(inner, f"{prefix}{name}.")
            elif kept := mark_of(field, Kept):
                yield prefix + name, kept

    return dict(marks(model, ""))
