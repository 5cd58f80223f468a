"""A client for one connection, and its errors as Nova's."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bson.errors import BSONError
from pymongo import MongoClient
from pymongo.errors import ConnectionFailure, OperationFailure, PyMongoError
from pymongo.uri_parser import parse_uri

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers.connection_fields import flag_of, port_of
from airflow_nova.providers.egress import checked_address, url_host
from airflow_nova.resources.connection import Connection

_WAIT_MILLISECONDS = 10_000
_NOT_ALLOWED = (13, 18)


@contextmanager
def connected(connection: Connection) -> Iterator[MongoClient[dict[str, Any]]]:
    fields = connection.config | connection.secret
    if "host" not in connection.config:
        raise ConfigError(f"connection {connection.name} has no host; add one")
    with translated(f"connection {connection.name}"):
        members, given = members_of(connection)
        tls = flag_of(connection, "tls", usual=flag_of(connection, "srv"))
        for host, port in members:
            address = checked_address(connection, host)
            with MongoClient[dict[str, Any]](
                # With TLS the driver needs the name, and no other server has a certificate for that.
                host if tls or not address else url_host(address),
                port,
                username=fields.get("user"),
                password=fields.get("password"),
                authSource=fields.get("authSource")
                or given.get("authSource")
                or fields.get("database")
                or "admin",
                tls=tls,
                # Other members that the server names have not passed the egress guard.
                directConnection=True,
                serverSelectionTimeoutMS=_WAIT_MILLISECONDS,
                w="majority",
                tz_aware=True,
                uuidRepresentation="standard",
            ) as client:
                if len(members) == 1 or _is_primary(client):
                    yield client
                    return
        raise UnavailableError(f"connection {connection.name}: none of its members is the primary now")


def members_of(connection: Connection) -> tuple[list[tuple[str, int]], Mapping[str, Any]]:
    """Hosts and ports, and the options that DNS gives with an SRV record's."""
    host = connection.config["host"]
    if not flag_of(connection, "srv"):
        return [(host, port_of(connection, 27017))], {}
    try:
        found = parse_uri(f"mongodb+srv://{host}") if re.fullmatch(r"[A-Za-z0-9_.-]+", host) else None
    except (PyMongoError, ValueError):
        found = None
    if not found:
        raise ConfigError(
            f"config.host of the connection {connection.name} has no SRV record; check its spelling"
        )
    return found["nodelist"], found["options"]


def _is_primary(client: MongoClient[dict[str, Any]]) -> bool:
    try:
        return client.is_primary
    except ConnectionFailure:
        return False


@contextmanager
def translated(subject: str) -> Iterator[None]:
    """The server's own messages may quote documents, so only their codes are passed on."""
    try:
        yield
    except ConnectionFailure as error:
        raise UnavailableError(f"{subject}: MongoDB did not answer ({type(error).__name__})") from None
    except OperationFailure as error:
        what = (error.details or {}).get("codeName") or f"error {error.code}"
        if error.code in _NOT_ALLOWED:
            raise ConfigError(f"{subject}: {what}; check the user, the password and their rights") from None
        raise DataError(f"{subject}: MongoDB refused it with {what}") from None
    except (PyMongoError, BSONError) as error:
        raise DataError(f"{subject}: MongoDB cannot take this ({type(error).__name__})") from None
