"""What a connection that a non-administrator made may point at."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.providers.connectors.types import settings_of_type
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_rules import uses_servers_role

# Drivers' options that name another address or a file on the server, spelled as `_plain` gives them.
_DETOUR = re.compile(
    r"hostaddr|dsn|conninfo|connectionstring|(unix)?socket|proxy.*|.*proxy"
    r"|ssl(key|cert|rootcert|ca|crl|crldir)|.*(?<!pro)file(name)?"
    r"|.*(key|keystore|ca|cert|certificate|crl|wallet)(path|location)"
)
_URL = re.compile(r"https?://[^\s\\]+", re.IGNORECASE)
_CATALOG_URLS = ("uri", "oauth2-server-uri", "s3.endpoint")
_HARMLESS_PROPERTY = re.compile(
    r"type|name|warehouse|prefix|token|credential|scope|audience|resource|header\..+"
    r"|s3\.(region|access-key-id|secret-access-key|session-token|force-virtual-addressing|path-style-access)"
)


def checked_addresses(guard: EgressGuard, connection: Connection) -> dict[str, list[str]]:
    """The addresses behind each setting that names hosts; none if DNS does not know one of them."""
    _refuse_detours(connection)
    hosts = {}
    for key, value in connection.config.items():
        is_catalog_url = connection.type == "iceberg" and key in _CATALOG_URLS
        if hosts_in := _host_of_url if is_catalog_url else _HOSTS_IN.get(_plain(key)):
            hosts[f"config.{key}"] = hosts_in(value, f"config.{key} of the connection {connection.name}")
    addresses = {}
    for place, named in (hosts | settings_of_type(connection.type).hidden_hosts(connection)).items():
        found = [guard.check(host, f"{place} of the connection {connection.name}") for host in named]
        addresses[place] = [address for each in found for address in each] if all(found) else []
    return addresses


def ready_for_task(guard: EgressGuard, connection: Connection) -> Connection:
    """Checks again, as DNS and the settings may have changed since the connection was saved."""
    for place, found in checked_addresses(guard, connection).items():
        if not found:
            raise ConfigError(
                f"{place} of the connection {connection.name} names a host that DNS does not know; "
                "check its spelling"
            )
    # The task checks once more, where it connects.
    return connection.model_copy(update={"egress_allow": guard.allowed})


def _refuse_detours(connection: Connection) -> None:
    if connection.type == "generic":
        return  # No driver of Nova's reads its keys.
    if action := settings_of_type(connection.type).admin_only:
        raise ForbiddenError(f"only administrators may {action}")
    if uses_servers_role(connection.type, connection.config):
        raise ForbiddenError(
            "instance_profile signs in as the server itself, so only administrators may use it; give keys"
        )
    if connection.type == "iceberg":
        _refuse_catalog_detours(connection)
        return
    is_postgres = connection.type == "postgresql"
    for key in (*connection.config, *connection.secret):
        if _DETOUR.fullmatch(_plain(key)) or (is_postgres and _plain(key) == "service"):
            raise ConfigError(
                f"{key} can name another address or a file on the server, so only administrators may set it"
            )
    for key in connection.secret:
        if _plain(key) in _HOSTS_IN:
            raise ConfigError(f"{key} is an address; move it from secret to config")
    for key in ("database", "dbname"):
        if is_postgres and re.search("=|://", connection.config.get(key, "")):
            raise ConfigError(f"config.{key} must be the name of a database, and not a connection string")


def _refuse_catalog_detours(connection: Connection) -> None:
    config = connection.config
    is_rest = config.get("type", "rest") == "rest" and _URL.fullmatch(config.get("uri", ""))
    is_path = re.match(r"[/.~]|file:", config.get("warehouse", ""), re.IGNORECASE)
    if (config or connection.secret) and (is_path or not is_rest):
        raise ForbiddenError(
            "only administrators may name a path on the server, or a catalog that is not a REST server"
        )
    for key in (*config.keys() - _CATALOG_URLS, *connection.secret):
        if not _HARMLESS_PROPERTY.fullmatch(key):
            raise ForbiddenError(f"only administrators may set the catalog property {key}")


def _plain(key: str) -> str:
    return re.sub("[_.-]", "", key.lower())


def _host_of_url(url: str, subject: str) -> list[str]:
    if not _URL.fullmatch(url):
        raise ConfigError(f"{subject} must be a URL that starts with http:// or https://")
    return [_host(url)]


def _hosts_of_list(servers: str, subject: str) -> list[str]:
    entries = [entry.strip() for entry in servers.split(",")]
    if not all(re.fullmatch(r"[\w.:\[\]-]+", entry) for entry in entries):
        raise ConfigError(f"{subject} must be host:port, or several with commas between them")
    return [_host(f"//{entry}") for entry in entries]


def _host(url: str) -> str:
    """Empty, which the guard refuses, if there is no telling."""
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


_HOSTS_IN: dict[str, Callable[[str, str], list[str]]] = {
    "host": lambda host, _: [host],
    "bootstrapservers": _hosts_of_list,
    **dict.fromkeys(("baseurl", "url", "endpoint", "endpointurl"), _host_of_url),
}
