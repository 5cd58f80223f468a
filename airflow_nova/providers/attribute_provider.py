"""Asks an entitlement service what it knows of one person."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import closing
from urllib.parse import quote

import httpx

from airflow_nova.errors import DataError, UnavailableError
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.web.transport import Transport
from airflow_nova.resources.attributes import Attributes, usable_attributes

_SECONDS = 5
_MOST_BYTES = 2**20
_EMAIL = "{email}"


def fetch_attributes(
    url: str, headers: Mapping[str, str], path: str, email: str, egress_allow: Iterable[str]
) -> Attributes:
    """Follows no redirect. An error names neither the address nor a header."""
    try:
        address = httpx.URL(url.replace(_EMAIL, quote(email, safe="")))
        address = address if _EMAIL in url else address.copy_add_param("email", email)
        request = httpx.Request("GET", address, headers={"Accept": "application/json", **headers})
        found = json.loads(_body(request, EgressGuard(egress_allow)))
    except (httpx.InvalidURL, ValueError, RecursionError) as error:
        raise UnavailableError(f"it gave no JSON answer ({type(error).__name__})") from None
    for step in filter(None, path.split(".")):
        items = {str(index): item for index, item in enumerate(found)} if isinstance(found, list) else found
        found = items.get(step) if isinstance(items, dict) else None
    if not isinstance(found, dict):
        raise UnavailableError(f"its answer has no object at {path or 'the top'}")
    return usable_attributes(found)


def _body(request: httpx.Request, guard: EgressGuard) -> bytes:
    try:
        with closing(Transport(guard)) as transport:
            response = transport.exchange(request, "its address", _SECONDS, _MOST_BYTES)
    except DataError as error:
        raise UnavailableError(str(error)) from None
    if response.status_code != httpx.codes.OK:
        raise UnavailableError(f"it answered with status {response.status_code}")
    return response.content
