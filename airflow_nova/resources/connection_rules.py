"""What a saved connection must look like. A refusal may name a well-formed key, and never a value."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import NOT_TEXT
from airflow_nova.resources.connection import SECRET_KEY, URL_WITH_PASSWORD
from airflow_nova.resources.connection_views import NewConnection
from airflow_nova.resources.group_name import is_group_name

CONNECTION_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
_CONFIG_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,62}")
_SECRET_FIELD = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")


class Required(NamedTuple):
    config: tuple[str, ...] = ()
    secret: tuple[tuple[str, ...], ...] | None = ((),)
    """Sets of fields, of which the secret must hold one. None: it may be empty."""
    is_path: bool = False
    """`config.path` is a place on the server, and there is no secret."""
    may_be_empty: bool = False
    """It may have no secret at all; one that it has must still hold a whole set."""


def check_new(connection: NewConnection, types: Mapping[str, Required]) -> None:
    if not CONNECTION_NAME.fullmatch(connection.name):
        raise ConfigError(
            "a connection's name is 1 to 40 lower-case letters, digits or dashes, first a letter"
        )
    _check_scope(connection)
    if connection.type not in types:
        raise ConfigError(f"a connection's type is one of {', '.join(sorted(types))}")
    _check_config(connection.config)
    required = types[connection.type]
    if connection.secret or _secret_choices(connection, required):
        _check_secret(connection.secret)
    _check_type(connection, required)
    if connection.refresh_interval is not None:
        _check_interval(connection.refresh_interval)


def check_rotation(secret: Mapping[str, str], stored_keys: Collection[str], *, whole: bool) -> None:
    _check_secret(secret)
    if added := sorted(secret.keys() - stored_keys):
        raise ConfigError(
            f"a rotation cannot add the field {added[0]}; it has {', '.join(stored_keys) or 'none'}"
        )
    if whole and len(secret) < len(stored_keys):
        raise ConfigError(f"a managed connection's rotation sends every field: {', '.join(stored_keys)}")


def _secret_choices(connection: NewConnection, required: Required) -> tuple[tuple[str, ...], ...]:
    goes_without = required.may_be_empty and not connection.secret
    return (
        () if goes_without or uses_servers_role(connection.type, connection.config) else required.secret or ()
    )


def uses_servers_role(connection_type: str, config: Mapping[str, str]) -> bool:
    return connection_type == "s3" and config.get("authMethod") == "instance_profile"


def _check_scope(connection: NewConnection) -> None:
    scope, group, usable_by = connection.scope, connection.owner_group, connection.usable_by
    if scope != "group" and group is not None:
        raise ConfigError(f"a {scope} connection takes no ownerGroup")
    if scope != "managed" and usable_by:
        raise ConfigError(f"a {scope} connection takes no usableBy")
    if scope == "group" and not is_group_name(group or ""):
        raise ConfigError("a group connection needs the name of a group as its ownerGroup")
    if scope == "managed" and not (1 <= len(usable_by) <= 20 and all(map(is_group_name, usable_by))):
        raise ConfigError("a managed connection needs the names of 1 to 20 groups in usableBy")


def _check_config(config: Mapping[str, str]) -> None:
    if len(config) > 32:
        raise ConfigError("config holds at most 32 keys")
    for key, value in config.items():
        if not _CONFIG_KEY.fullmatch(key):
            raise ConfigError(
                "a config key is up to 63 letters, digits, dots, dashes or underscores, first a letter"
            )
        if SECRET_KEY.search(key):
            raise ConfigError(
                f"config.{key} looks like a secret, and config is shown in lists; move it to secret"
            )
        _check_value(f"config.{key}", value, 512)
        if URL_WITH_PASSWORD.search(value):
            raise ConfigError(f"config.{key} is a URL with a password in it; move the password to secret")


def _check_secret(secret: Mapping[str, str]) -> None:
    if not 1 <= len(secret) <= 16:
        raise ConfigError("secret holds 1 to 16 fields")
    for key, value in secret.items():
        if not _SECRET_FIELD.fullmatch(key):
            raise ConfigError(
                "a secret field's name is up to 63 letters, digits or underscores, first a letter"
            )
        if not value:
            raise ConfigError(f"secret.{key} is empty")
        _check_value(f"secret.{key}", value, 4096)


def _check_value(place: str, value: str, most_bytes: int) -> None:
    if NOT_TEXT.search(value):
        raise ConfigError(f"{place} holds a NUL or is not valid Unicode")
    if len(value.encode()) > most_bytes:
        raise ConfigError(f"{place} is longer than {most_bytes} bytes")


def _check_type(connection: NewConnection, required: Required) -> None:
    config, subject = connection.config, f"a connection of type {connection.type}"
    for key in required.config:
        if not config.get(key, "").strip():
            raise ConfigError(f"{subject} needs config.{key}")
    choices = _secret_choices(connection, required)
    if choices and not any(connection.secret.keys() >= set(fields) for fields in choices):
        listed = ", or ".join(" and ".join(fields) for fields in choices)
        raise ConfigError(f"{subject} needs the secret fields {listed}")
    if required.is_path and connection.secret:
        raise ConfigError(f"{subject} has no secret")
    if required.is_path and not PurePosixPath(config["path"]).is_absolute():
        raise ConfigError(f"{subject} needs an absolute path on the server as config.path")


def _check_interval(interval: str) -> None:
    match = re.fullmatch(r"([0-9]{1,4})([mh])", interval)
    if not (match and 1 <= int(match[1]) * {"m": 1, "h": 60}[match[2]] <= 24 * 60):
        raise ConfigError("refreshInterval is minutes or hours, such as 15m or 2h, from 1m to 24h")
