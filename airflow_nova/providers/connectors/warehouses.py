"""The sources that are read with plain SQL, and their connections."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import Field, model_validator

from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.providers.connectors.databases import HOST_AND_LOGIN
from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import (
    Config,
    ConnectionSettings,
    Kept,
    NodeConfig,
    Port,
    require,
)
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import Required

_ACCOUNT = re.compile(r"[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+){0,3}")
_PLAIN_URL = re.compile(r"https?://[A-Za-z0-9_.-]+(?::([0-9]{1,5}))?(/[\w./-]*)?")


class WarehouseConfig(Config):
    truncate_times: bool = False
    """Cuts off digits below a microsecond, and logs how many values lost some, in place of failing."""


class SqliteNode(WarehouseConfig, NodeConfig):
    pass


class WarehouseNode(WarehouseConfig, NodeConfig):
    schema_name: str | None = Field(default=None, alias="schema")
    """The schema or dataset to read."""


class SqliteSettings(ConnectionSettings):
    required = Required(("path",), None, is_path=True)
    admin_only = "create a connection to a file on the server"

    path: Annotated[str, Field(pattern="^/"), Kept("path")]
    """The file's absolute path where tasks run."""


class _Server(ConnectionSettings):
    required = HOST_AND_LOGIN

    host: Annotated[str, Kept("host")]
    username: Annotated[str, Kept("user")]
    password: Annotated[str, Kept("password", secret=True)]
    database_name: Annotated[str, Kept("database")]
    """On Oracle, the service's name."""


class SqlServerSettings(_Server):
    port: Port = 1433
    trust_server_certificate: Annotated[bool, Kept("trustServerCertificate")] = False
    """The connection is always encrypted. With this, the server's certificate is not checked."""


class OracleSettings(_Server):
    port: Port = 1521
    tls: Annotated[bool, Kept("tls")] = False


class RedshiftSettings(_Server):
    port: Port = 5439


class SnowflakeSettings(ConnectionSettings):
    required = Required(("account", "database"), (("user", "password"), ("user", "privateKey")))

    account: Annotated[str, Kept("account")]
    """The account's identifier, such as myorg-sales."""
    endpoint: Annotated[str | None, Kept("endpoint")] = None
    """For administrators: a URL, in place of the one that follows from `account`."""
    username: Annotated[str, Kept("user")]
    password: Annotated[str | None, Kept("password", secret=True)] = None
    """Or a programmatic access token."""
    private_key: Annotated[str | None, Kept("privateKey", secret=True)] = None
    """In PEM form."""
    passphrase: Annotated[str | None, Kept("passphrase", secret=True)] = None
    database_name: Annotated[str, Kept("database")]
    warehouse: Annotated[str | None, Kept("warehouse")] = None
    role: Annotated[str | None, Kept("role")] = None

    @model_validator(mode="after")
    def _check_proof(self) -> Self:
        if not self.private_key:
            require(self, "password", hint=", or give `private_key`")
        return self

    @classmethod
    def url(cls, connection: Connection) -> SplitResult:
        account = connection.config.get("account", "")
        if not _ACCOUNT.fullmatch(account) or ".snowflakecomputing." in account:
            raise ConfigError(
                f"config.account of the connection {connection.name} must be a name such as myorg-sales"
            )
        usual = f"https://{account}.snowflakecomputing.{'cn' if '.cn-' in account.lower() else 'com'}"
        return _url(connection.config.get("endpoint", usual), "config.endpoint", connection)

    @classmethod
    def hidden_hosts(cls, connection: Connection) -> dict[str, list[str]]:
        _refuse_endpoint(connection)
        return {"config.account": [cls.url(connection).hostname or ""]}

    @classmethod
    def address(cls, connection: Connection) -> dict[str, str]:
        return super().address(connection) | {"account": connection.config.get("account", "")}


class BigQuerySettings(ConnectionSettings):
    required = Required(("project",), (("serviceAccountKey",),))

    project: Annotated[str, Kept("project")]
    """It holds the datasets, and pays for the queries."""
    location: Annotated[str | None, Kept("location")] = None
    endpoint: Annotated[str | None, Kept("endpoint")] = None
    """For administrators: a URL, in place of Google's usual one."""
    service_account_key: Annotated[str, Kept("serviceAccountKey", secret=True)]
    """The text of the key's JSON file."""

    @classmethod
    def account(cls, connection: Connection) -> dict[str, str]:
        """Only what a sign-in needs: the file's other fields can name more addresses, files and programs."""
        needed, found = ("client_email", "private_key", "token_uri"), None
        with suppress(ValueError, RecursionError):
            found = json.loads(connection.secret.get("serviceAccountKey", ""))
        if not (isinstance(found, dict) and all(isinstance(found.get(key), str) for key in needed)):
            raise ConfigError(
                f"secret.serviceAccountKey of the connection {connection.name} is not a service account's "
                "key; give the text of its JSON file"
            )
        return {key: found[key] for key in (*needed, "private_key_id") if isinstance(found.get(key), str)}

    @classmethod
    def hidden_hosts(cls, connection: Connection) -> dict[str, list[str]]:
        _refuse_endpoint(connection)
        place = "token_uri in secret.serviceAccountKey"
        host = _url(cls.account(connection)["token_uri"], place, connection).hostname or ""
        if host != "accounts.google.com" and not host.endswith(".googleapis.com"):
            raise ForbiddenError(f"{place} is not Google's, so only administrators may use this key")
        return {place: [host]}


def _refuse_endpoint(connection: Connection) -> None:
    """These drivers follow redirects and links in answers, which the egress guard never sees."""
    if "endpoint" in connection.config:
        raise ForbiddenError(f"only administrators may give a {connection.type} connection an endpoint")


def _url(text: str, place: str, connection: Connection) -> SplitResult:
    """So plain that no two parsers find different hosts in it."""
    match = _PLAIN_URL.fullmatch(text)
    if not match or int(match[1] or 0) >= 2**16:
        raise ConfigError(
            f"{place} of the connection {connection.name} must be a URL such as https://host/path"
        )
    return urlsplit(text)


def _source(name: str, title: str, settings: type[ConnectionSettings], **others: Any) -> Connector:
    usual: dict[str, Any] = {
        "extra": name,
        "node": WarehouseNode,
        "schema_field": "schema",
        "maturity": "alpha",
    }
    return Connector(
        name,
        "source",
        name,
        f"airflow_nova.providers.warehouses.drivers.{name}:open_source",
        WarehouseConfig,
        settings=settings,
        title=title,
        description="Reads tables and views, whole or by a cursor.",
        **usual | others,
    )


CONNECTORS = [
    _source(
        "sqlite", "SQLite", SqliteSettings, extra=None, node=SqliteNode, schema_field="", maturity="beta"
    ),
    _source("sqlserver", "SQL Server", SqlServerSettings),
    _source("oracle", "Oracle", OracleSettings),
    _source("snowflake", "Snowflake", SnowflakeSettings),
    _source("bigquery", "BigQuery", BigQuerySettings),
    _source("redshift", "Amazon Redshift", RedshiftSettings),
]
