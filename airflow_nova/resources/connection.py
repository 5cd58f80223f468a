"""A connection as a task receives it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field, JsonValue

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import Model

SECRET_KEY = re.compile(
    "password|passwd|passphrase|secret|token|credential|privatekey$|accountkey$", re.IGNORECASE
)
URL_WITH_PASSWORD = re.compile(r"://[^/@:]*:[^/@]*@")
_TYPE_OF_SCHEME = {"postgres": "postgresql", "file": "folder", "fs": "folder", "mssql": "sqlserver"}


class Connection(Model):
    """For `postgresql`: config `host`, `port`, `database`, `sslmode`; secret `user`, `password`."""

    name: str
    type: str
    config: dict[str, str]
    secret: dict[str, str] = Field(repr=False)
    defaults: dict[str, JsonValue] = Field(default={}, exclude_if=lambda defaults: not defaults)
    """For the loads that use it and do not say: `schema`, and keys of their `config`."""
    egress_allow: list[str] | None = Field(default=None, exclude_if=lambda allowed: allowed is None)
    """The egress guard's exceptions, if the guard binds this connection."""

    @classmethod
    def from_url(cls, name: str, url: str) -> Connection:
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            parts, port = urlsplit(""), None
        if not parts.scheme:
            # The URL is not quoted, as it may hold a password.
            raise ConfigError(
                f"the connection {name} is not a URL such as postgresql://user:password@host:5432/database; "
                "percent-encode special characters in the password"
            )
        scheme = parts.scheme.partition("+")[0]
        is_path = _TYPE_OF_SCHEME.get(scheme, scheme) in ("folder", "sqlite")
        place = {"path": parts.path} if is_path else {"database": parts.path.removeprefix("/")}
        place |= {"srv": "true"} if parts.scheme == "mongodb+srv" else {}
        host = {"snowflake": "account"}.get(scheme, "host")
        encoded = {host: parts.hostname, **place, "user": parts.username, "password": parts.password}
        fields = {key: unquote(value) for key, value in encoded.items() if value}
        return cls.from_fields(name, scheme, {**fields, "port": port, **dict(parse_qsl(parts.query))})

    @classmethod
    def from_fields(cls, name: str, scheme: str, fields: Mapping[str, object]) -> Connection:
        """`scheme` is a URL's, or an Airflow connection's type. A field's name says if it is a secret."""
        given = {key: str(value) for key, value in fields.items() if value}
        secret = {key: value for key, value in given.items() if key == "user" or SECRET_KEY.search(key)}
        config = {key: value for key, value in given.items() if key not in secret}
        return cls(name=name, type=_TYPE_OF_SCHEME.get(scheme, scheme), config=config, secret=secret)


def environment_variable(name: str) -> str:
    return "AIRFLOW_CONN_" + name.upper().replace("-", "_")


def from_environment(name: str) -> Connection:
    variable = environment_variable(name)
    if variable not in os.environ:
        raise ConfigError(
            f"no connection is named {name}; set {variable} to its URL, or run `nova connection create`"
        )
    return Connection.from_url(name, os.environ[variable])
