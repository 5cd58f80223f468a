"""Keeps addresses that users give from reaching the server's own machine and network."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.resources.connection import Connection

Address = IPv4Address | IPv6Address

_HOST_NAME = re.compile(
    r"(?=.{1,254}$)[a-z0-9_][a-z0-9_-]{0,62}(\.[a-z0-9_-]{1,63})*\.?", re.ASCII | re.IGNORECASE
)
_NAT64 = IPv6Network("64:ff9b::/96")


def look_up(name: str) -> list[str]:
    """No addresses for a name that DNS does not know."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        return []


class EgressGuard:
    """`allowed` holds host names, addresses and networks. The guard asks DNS and opens no connection."""

    def __init__(self, allowed: Iterable[str]) -> None:
        self.allowed = list(allowed)
        self._names: set[str] = set()
        self._networks: list[IPv4Network | IPv6Network] = []
        for entry in self.allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                if not _HOST_NAME.fullmatch(entry):
                    raise ConfigError(
                        f"[nova] egress_allow lists {entry!r}; give host names, addresses or networks"
                    ) from None
                self._names.add(_canonical(entry))

    def check(self, host: str, subject: str) -> list[str]:
        """The host's addresses, if every one may be reached. A refusal names `subject` and not the host."""
        addresses = _addresses(host, subject)
        if not self.lists(host) and not all(map(self._permits, addresses)):
            raise ConfigError(
                f"{subject} leads to a loopback, private or link-local address; "
                "ask an administrator to list it in [nova] egress_allow"
            )
        return [str(address) for address in addresses]

    def lists(self, name: str) -> bool:
        """Such a name may lead anywhere."""
        return _canonical(name) in self._names

    def _permits(self, address: Address) -> bool:
        address = _unwrapped(address)
        if any(address in network for network in self._networks):
            return True
        is_site_local = isinstance(address, IPv6Address) and address.is_site_local
        return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def checked_address(connection: Connection, host: str) -> str | None:
    """Where a driver connects in place of `host`, as DNS could give another answer after the check.

    None if the driver may look the name up itself.
    """
    if connection.egress_allow is None:
        return connection.config.get("hostaddr") or None
    guard, subject = EgressGuard(connection.egress_allow), f"a host of the connection {connection.name}"
    if guard.lists(host):
        return None
    if not (addresses := guard.check(host, subject)):
        raise UnavailableError(f"DNS does not know {subject}; run again")
    return addresses[0]


def url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address


def _addresses(host: str, subject: str) -> list[Address]:
    # Python takes any text after a `%` for a zone, and a driver could find a second host in it.
    if "%" not in host:
        try:
            return [ip_address(host)]
        except ValueError:
            if _HOST_NAME.fullmatch(host):
                return [ip_address(found) for found in look_up(host)]
    raise ConfigError(f"{subject} must be one host name or IP address, with no port, path or list")


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _canonical(name: str) -> str:
    return name.lower().removesuffix(".")
