"""An Airflow connection in Nova's terms, for the types whose hooks name their fields differently."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from airflow_nova.resources.connection import Connection

_LOGIN = {"login": "user", "password": "password"}
_SERVER = {"host": "host", "port": "port"}
_DATABASE = _SERVER | {"schema": "database"}
_KEY = {"private_key": "privateKey", "private_key_passphrase": "passphrase"}
_MYSQL_TLS = {
    "DISABLED": "disable",
    "PREFERRED": "prefer",
    "REQUIRED": "require",
    "VERIFY_CA": "verify-ca",
    "VERIFY_IDENTITY": "verify-full",
}


class _Type(NamedTuple):
    """Nova's keys by Airflow's, which are fields of the connection or of its `extra`."""

    name: str
    config: Mapping[str, str]
    secret: Mapping[str, str] = _LOGIN


def _same(*keys: str) -> dict[str, str]:
    return dict(zip(keys, keys, strict=True))


_BIGQUERY = _Type("bigquery", _same("project", "location"), {"keyfile_dict": "serviceAccountKey"})
_TYPES = {
    "postgres": _Type("postgresql", _DATABASE | _same("sslmode")),
    "mysql": _Type("mysql", _DATABASE | {"ssl_mode": "sslmode"}),
    "mssql": _Type("sqlserver", _DATABASE),
    "redshift": _Type("redshift", _DATABASE),
    "oracle": _Type("oracle", _DATABASE | {"service_name": "database"}),
    "mongo": _Type("mongodb", _DATABASE | _same("authSource", "srv", "tls") | {"ssl": "tls"}),
    "snowflake": _Type(
        "snowflake",
        _same("account", "database", "warehouse", "role", "schema"),
        _LOGIN | {"private_key_content": "privateKey"},
    ),
    "google_cloud_platform": _BIGQUERY,
    "gcpbigquery": _BIGQUERY,
    "aws": _Type(
        "s3",
        {"region_name": "region", "endpoint_url": "endpoint"},
        {
            "aws_access_key_id": "accessKeyId",
            "aws_secret_access_key": "secretAccessKey",
            "login": "accessKeyId",
            "password": "secretAccessKey",
            "aws_session_token": "sessionToken",
        },
    ),
    "http": _Type("rest-api", {"host": "baseUrl"}),
    "sftp": _Type("sftp", _SERVER, _LOGIN | _KEY),
    "ssh": _Type("sftp", _SERVER, _LOGIN | _KEY),
    "imap": _Type("imap", _SERVER),
    "slack": _Type("slack", {}, {"password": "token"}),
    "sqlite": _Type("sqlite", {"host": "path"}, {}),
    "fs": _Type("folder", _same("path"), {}),
}
_OTHER = _Type("generic", _DATABASE)


def from_airflow(name: str, found: Mapping[str, Any]) -> tuple[Connection, list[str]]:
    """Also the fields that Nova has no meaning for. Any may be a secret, so they are kept as secrets."""
    kind = _TYPES.get(found["conn_type"], _OTHER)
    # Older providers wrote `extra__snowflake__account`.
    extra = {re.sub(r"^extra__\w+?__", "", key): value for key, value in found["extra"].items()}
    own = {key: found[key] for key in ("host", "port", "schema", "login", "password") if found[key]}
    given = {key: _text(value) for key, value in (extra | own).items() if value not in (None, "")}
    _adapt(kind.name, given)
    config = {ours: given.pop(theirs) for theirs, ours in kind.config.items() if theirs in given}
    secret = {ours: given.pop(theirs) for theirs, ours in kind.secret.items() if theirs in given}
    if kind.name == "snowflake" and "privateKey" in secret and "password" in secret:
        secret["passphrase"] = secret.pop("password")
    unknown = {f"extra_{re.sub('[^A-Za-z0-9]', '_', key)}": value for key, value in given.items()}
    return Connection(name=name, type=kind.name, config=config, secret=unknown | secret), sorted(unknown)


def _adapt(kind: str, given: dict[str, str]) -> None:
    if kind == "mysql" and "ssl_mode" in given:
        given["ssl_mode"] = _MYSQL_TLS.get(given["ssl_mode"].upper(), given["ssl_mode"])
    elif kind == "mysql" and "ssl" in given:
        given["ssl_mode"] = "require"
    elif kind == "rest-api" and "host" in given:
        scheme, port = given.pop("schema", "http"), given.pop("port", None)
        site = given["host"] if "://" in given["host"] else f"{scheme}://{given['host']}"
        given["host"] = re.sub(r"^\w+://[^/]*", rf"\g<0>:{port}", site) if port else site


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
