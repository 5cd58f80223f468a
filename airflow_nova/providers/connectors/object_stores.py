"""The settings of connections to buckets and to Iceberg catalogs."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.providers.connectors.settings import (
    Config,
    ConnectionSettings,
    Ignored,
    Kept,
    SettingError,
    Values,
    When,
    require,
)
from airflow_nova.resources.connection import SECRET_KEY, URL_WITH_PASSWORD, Connection
from airflow_nova.resources.connection_rules import Required

_WITH_KEYS = When("auth_method", "iam_credentials")
_AS_CLIENT = When("type", "client_credentials")
_PROPERTIES = "catalog.properties."
_SECRET_PROPERTY = re.compile(rf"{SECRET_KEY.pattern}|key|connection-string|^header\.", re.IGNORECASE)


class S3Settings(ConnectionSettings):
    required = Required(("bucket",), (("accessKeyId", "secretAccessKey"),))

    bucket: Annotated[str, Kept("bucket")]
    region: Annotated[str | None, Kept("region")] = None
    endpoint: Annotated[str | None, Kept("endpoint")] = None
    """The URL of a store other than Amazon's."""
    path_style: Annotated[bool, Kept("pathStyle")] = False
    auth_method: Annotated[Literal["instance_profile", "iam_credentials"] | None, Kept("authMethod")] = None
    """`instance_profile`, the server's own role, is for administrators, and the default without keys."""
    access_key_id: Annotated[str | None, Kept("accessKeyId", secret=True), _WITH_KEYS] = None
    secret_access_key: Annotated[str | None, Kept("secretAccessKey", secret=True), _WITH_KEYS] = None
    session_token: Annotated[str | None, Kept("sessionToken", secret=True), _WITH_KEYS] = None

    @property
    def _has_keys(self) -> bool:
        if self.auth_method:
            return self.auth_method == "iam_credentials"
        return bool(self.access_key_id or self.secret_access_key)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self._has_keys:
            require(self, "access_key_id", "secret_access_key")
        return self

    def kept(self) -> Values:
        if self._has_keys:
            return super().kept()
        public = {path: value for path, value in super().kept().items() if not self.is_secret(path)}
        return public | {"auth_method": "instance_profile"}


class CatalogAuth(Config):
    type: Literal["none", "bearer", "client_credentials"] = "none"
    token: Annotated[str | None, Kept("token", secret=True), When("type", "bearer")] = None
    client_id: Annotated[str | None, Kept("clientId"), _AS_CLIENT] = None
    client_secret: Annotated[str | None, Kept("clientSecret", secret=True), _AS_CLIENT] = None
    token_uri: Annotated[str | None, Kept("oauth2-server-uri"), _AS_CLIENT] = None
    scope: Annotated[str | None, Kept("scope"), _AS_CLIENT] = None
    audience: Annotated[str | None, Kept("audience"), _AS_CLIENT] = None
    resource: Annotated[str | None, Kept("resource"), _AS_CLIENT] = None

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if "type" not in self.model_fields_set and (self.token or self.client_secret):
            raise SettingError("type", "say how to sign in: bearer or client_credentials")
        require(
            self,
            *{"bearer": ["token"], "client_credentials": ["client_id", "client_secret"]}.get(self.type, []),
        )
        return self


class Catalog(Config):
    provider: Literal["generic", "rest", "polaris", "lakekeeper"] = "generic"
    type: Annotated[str | None, Kept("type"), When("provider", "generic")] = None
    """pyiceberg's: rest, sql, hive, glue and so on."""
    uri: Annotated[str | None, Kept("uri")] = None
    warehouse: Annotated[str | None, Kept("warehouse")] = None
    properties: dict[str, str | int | bool] = Field(default={}, max_length=32)
    """Handed to pyiceberg. Keys, tokens, passwords and headers among them are kept as secrets."""
    auth: CatalogAuth | None = None

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.provider != "generic" or not self.type:
            require(self, "uri", hint=", or give `type`" if self.provider == "generic" else "")
        if self.provider in ("polaris", "lakekeeper"):
            require(self, "warehouse")
        for key in self.properties:
            if (path := IcebergSettings.path_of(key)) != _PROPERTIES + key:
                raise SettingError(f"properties.{key}", f"this has a setting of its own; move it to {path}")
        return self


class TableSettings(Config):
    location_root: Ignored[str]
    update_mode: Ignored[Literal["merge-on-read", "copy-on-write"]]


class IcebergSettings(ConnectionSettings):
    catalog: Catalog | None = None
    """A catalog outside Nova. Without one, the connection stands for Nova's own lake."""
    table: TableSettings | None = None

    @classmethod
    def key_of(cls, path: str) -> str | None:
        return path.removeprefix(_PROPERTIES) if path.startswith(_PROPERTIES) else super().key_of(path)

    @classmethod
    def path_of(cls, key: str) -> str | None:
        return super().path_of(key) or _PROPERTIES + key

    @classmethod
    def is_secret(cls, path: str, value: Any = None) -> bool:
        if path == "catalog.uri":
            return value is None or bool(URL_WITH_PASSWORD.search(str(value)) or "password=" in str(value))
        is_property = path.startswith(_PROPERTIES) and _SECRET_PROPERTY.search(path.removeprefix(_PROPERTIES))
        return bool(is_property) or super().is_secret(path)

    def kept(self) -> Values:
        if self.catalog is None:
            return {}
        auth = self.catalog.auth.type if self.catalog.auth else "none"
        values = {
            path: value
            for path, value in super().kept().items()
            if not path.startswith("catalog.auth.")
            or auth == ("bearer" if path == "catalog.auth.token" else "client_credentials")
        }
        return values | ({} if self.catalog.provider == "generic" else {"catalog.type": "rest"})

    @classmethod
    def completed(cls, connection: Connection) -> Connection:
        if "clientSecret" not in connection.secret:
            return connection
        config, secret = dict(connection.config), dict(connection.secret)
        secret["credential"] = f"{config.pop('clientId')}:{secret.pop('clientSecret')}"
        return connection.model_copy(update={"config": config, "secret": secret})
