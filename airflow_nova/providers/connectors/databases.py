"""The settings of connections to databases."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connection_fields import flag_of
from airflow_nova.providers.connectors.registry import imported
from airflow_nova.providers.connectors.settings import (
    ConnectionSettings,
    Kept,
    Port,
    SettingError,
    Values,
    When,
    require,
)
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import Required

_BY_FIELDS = When("connection_method", "fields")
_SSL_OF_TLS = {"false": "disable", "preferred": "prefer", "skip-verify": "require", "true": "verify-full"}
_TLS_OF_SSL = {ssl: tls for tls, ssl in _SSL_OF_TLS.items()} | {"allow": "preferred", "verify-ca": "true"}
_GO_DSN = re.compile(r"(?P<user>[^:]*)(?::(?P<password>.*))?@tcp\((?P<address>[^)]*)\)(?P<rest>/.*)")
_DSN_KEYS = ("host", "port", "database", "sslmode", "user", "password")
_NOT_A_DSN = (
    "this is not a URL such as postgresql://user:password@host:5432/database; percent-encode the password"
)

HOST_AND_LOGIN = Required(("host",), (("user", "password"),))


def _read_dsn(dsn: str) -> Connection:
    """A URL, libpq's `host=... user=...`, or the `user:password@tcp(host)/database` of Go's MySQL driver."""
    try:
        if re.match(r"[\w+]+://", dsn):
            found = Connection.from_url("dsn", dsn)
            fields = found.config | found.secret
        elif go := _GO_DSN.fullmatch(dsn):
            fields = Connection.from_url("dsn", f"mysql://{go['address']}{go['rest']}").config
            fields |= {"user": go["user"], "password": go["password"]}
        else:
            fields = dict(pair.split("=", 1) for pair in shlex.split(dsn))
    except (ConfigError, ValueError):
        raise SettingError("dsn", _NOT_A_DSN) from None
    if not fields.get("host") or any("\0" in (value or "") for value in fields.values()):
        raise SettingError("dsn", _NOT_A_DSN)
    # A mode that the driver does not know is passed on, for it to refuse.
    tls = fields.get("tls", "")
    fields = {"database": fields.get("dbname", ""), "sslmode": _SSL_OF_TLS.get(tls, tls)} | fields
    return Connection.from_fields("dsn", "", {key: fields.get(key) for key in _DSN_KEYS})


class _Database(ConnectionSettings):
    required = HOST_AND_LOGIN

    connection_method: Literal["fields", "url"] | None = None
    """`url` when `dsn` is given without `host`."""
    dsn: Annotated[str | None, Kept("dsn", secret=True), When("connection_method", "url")] = None
    """A URL with the user, password, host and database."""
    host: Annotated[str | None, Kept("host"), _BY_FIELDS] = None
    username: Annotated[str | None, Kept("user"), _BY_FIELDS] = None
    password: Annotated[str | None, Kept("password", secret=True), _BY_FIELDS] = None
    database_name: Annotated[str | None, Kept("database"), _BY_FIELDS] = None

    @property
    def _is_url(self) -> bool:
        return self.connection_method == "url" if self.connection_method else bool(self.dsn and not self.host)

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self._is_url:
            require(self, "dsn")
            _read_dsn(self.dsn or "")
        else:
            require(self, "host", "username", hint=", or give `dsn` alone")
        return self

    def kept(self) -> Values:
        values = super().kept()
        if self._is_url:
            return {path: values[path] for path in ("dsn", "ssl_mode", "tls_mode") if path in values}
        return {path: value for path, value in values.items() if path != "dsn"}

    @classmethod
    def completed(cls, connection: Connection) -> Connection:
        if "dsn" not in connection.secret:
            return connection
        try:
            parts = _read_dsn(connection.secret["dsn"])
        except SettingError as error:
            raise ConfigError(f"dsn of the connection {connection.name}: {error}") from None
        return connection.model_copy(
            update={"config": connection.config | parts.config, "secret": parts.secret}
        )


class PostgresSettings(_Database):
    port: Annotated[Port, _BY_FIELDS] = 5432
    ssl_mode: Annotated[
        Literal["disable", "allow", "prefer", "require", "verify-ca", "verify-full"], Kept("sslmode")
    ] = "prefer"


class PostgresSourceSettings(PostgresSettings):
    replication: Literal["standard", "cdc"] = "standard"
    """`cdc` follows the database's log of changes. It cannot be changed later."""
    schema_name: str = Field(default="public", alias="schema")
    """The schema to read. A node may name another."""
    manage_publication: bool = True
    """For `cdc`: Nova makes and keeps the publication."""
    publication: Annotated[str | None, When("manage_publication", "false")] = None
    """A publication that you manage yourself."""

    @model_validator(mode="after")
    def _check_publication(self) -> Self:
        if not self.manage_publication:
            require(self, "publication", hint=", or leave `manage_publication` on")
        return self

    @classmethod
    def load_defaults(cls, settings: Values) -> dict[str, Any]:
        return {} if settings.get("manage_publication", True) else {"publication": settings["publication"]}


class MysqlSettings(_Database):
    port: Annotated[Port, _BY_FIELDS] = 3306
    tls_mode: Annotated[Literal["false", "preferred", "true", "skip-verify"], Kept("sslmode")] = "preferred"

    def kept(self) -> Values:
        values = super().kept()
        return values | ({"tls_mode": _SSL_OF_TLS[self.tls_mode]} if "tls_mode" in values else {})

    @classmethod
    def values_of(cls, config: Mapping[str, str]) -> Values:
        values = super().values_of(config)
        return values | (
            {"tls_mode": _TLS_OF_SSL.get(config["sslmode"], "true")} if "sslmode" in config else {}
        )


class MysqlSourceSettings(MysqlSettings):
    replication: Literal["standard", "cdc"] = "standard"
    """`cdc` follows the binary log. It cannot be changed later."""


class MongodbSettings(ConnectionSettings):
    required = HOST_AND_LOGIN

    host: Annotated[str, Kept("host")]
    port: Port = 27017
    username: Annotated[str | None, Kept("user")] = None
    password: Annotated[str | None, Kept("password", secret=True)] = None
    auth_source: Annotated[str | None, Kept("authSource")] = None
    """The database that knows the user."""
    tls: Annotated[bool, Kept("tls")] = False
    srv: Annotated[bool, Kept("srv")] = False
    """`host` names an SRV record, as in a mongodb+srv URL. TLS is then on unless `tls` says otherwise."""

    @classmethod
    def hidden_hosts(cls, connection: Connection) -> dict[str, list[str]]:
        if not flag_of(connection, "srv"):
            return {}
        members_of = imported(
            "airflow_nova.providers.mongodb.sessions:members_of", connection.name, "mongodb"
        )
        return {"config.host": [host for host, _ in members_of(connection)[0]]}
