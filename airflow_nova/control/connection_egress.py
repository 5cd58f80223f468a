"""What a connection that a non-administrator made may point at."""

from __future__ import annotations

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from airflow_nova.errors import ConfigError
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.resources.connection import Connection

# Drivers' options that name another address or a file on the server, spelled as `_plain` gives them.
_DETOUR = re.compile(
    r"hostaddr|dsn|conninfo|connectionstring|(unix)?socket|proxy.*|.*proxy"
    r"|ssl(key|cert|rootcert|ca|crl|crldir)|.*(?<!pro)file(name)?"
    r"|.*(key|keystore|ca|cert|certificate|crl|wallet)(path|location)"
)
_URL = re.compile(r"https?://[^\s\\]+", re.IGNORECASE)


def checked_addresses(guard: EgressGuard, connection: Connection) -> dict[str, list[str]]:
    """The addresses behind each config key that names hosts; none if DNS does not know one of them."""
    _refuse_detours(connection)
    addresses = {}
    for key, value in connection.config.items():
        if hosts_in := _HOSTS_IN.get(_plain(key)):
            subject = f"config.{key} of the connection {connection.name}"
            found = [guard.check(host, subject) for host in hosts_in(value, subject)]
            addresses[key] = [address for each in found for address in each] if all(found) else []
    return addresses


def ready_for_task(guard: EgressGuard, connection: Connection) -> Connection:
    """Checks again, as DNS and the settings may have changed since the connection was saved."""
    addresses = checked_addresses(guard, connection)
    for key, found in addresses.items():
        if not found:
            raise ConfigError(
                f"config.{key} of the connection {connection.name} names a host that DNS does not know; "
                "check its spelling"
            )
    if connection.type != "postgresql":
        return connection
    # With `hostaddr`, libpq goes to the address that was checked and does not ask DNS again.
    return connection.model_copy(update={"config": connection.config | {"hostaddr": addresses["host"][0]}})


def _refuse_detours(connection: Connection) -> None:
    if connection.type == "generic":
        return  # No driver of Nova's reads its keys.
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
