"""Where a notifier posts, wherever its secret is kept."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from airflow_nova.control.connections import Connections
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.errors import ConfigError
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.notify import check_headers, check_slack_url, check_webhook_url

SECRET_FIELD = {"webhook": "headers", "slack": "url"}


class Address(NamedTuple):
    url: str
    headers: dict[str, str]


def address_of(notifier: NotifierRow, group: str, connections: Connections) -> Address:
    """Checked on every use, as a reference or a connection may have changed since it was saved."""
    if notifier.connection:
        return connection_address(notifier.kind, connections.resolve(group, notifier.connection))
    field = SECRET_FIELD[notifier.kind]
    if notifier.secret_reference:
        place, secret = f"secretRefs.{field}", connections.secrets.referred(group, notifier.secret_reference)
    else:
        place, secret = f"config.{field}", connections.secrets.unseal(notifier.secret or b"").get(field, "")
    with checking(place):
        if notifier.kind == "slack":
            return Address(check_slack_url(secret.strip()), {})
        return Address(notifier.url or "", _headers(secret))


def connection_address(kind: str, connection: Connection) -> Address:
    secret, config = connection.secret, connection.config
    url = (secret.get("url") or config.get("url") or config.get("baseUrl") or "").strip()
    with checking(f"the connection {connection.name}"):
        if not url:
            raise ValueError("a notifier needs its secret field `url`; create it again with one")
        if kind == "slack":
            return Address(check_slack_url(url), {})
        bearer = {"Authorization": f"Bearer {secret['token']}"} if "token" in secret else {}
        return Address(check_webhook_url(url), check_headers(bearer) | _headers(secret.get("headers", "")))


@contextmanager
def checking(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ConfigError(f"{place}: {error}") from None


def _headers(text: str) -> dict[str, str]:
    try:
        headers = json.loads(text or "{}")
    except (ValueError, RecursionError):
        headers = None
    return check_headers(headers)
