"""Asks an entitlement service what it knows of one person."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from urllib.parse import quote

import httpx

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.egress import EgressGuard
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
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, RecursionError) as error:
        raise UnavailableError(f"it gave no JSON answer ({type(error).__name__})") from None
    for step in filter(None, path.split(".")):
        items = {str(index): item for index, item in enumerate(found)} if isinstance(found, list) else found
        found = items.get(step) if isinstance(items, dict) else None
    if not isinstance(found, dict):
        raise UnavailableError(f"its answer has no object at {path or 'the top'}")
    return usable_attributes(found)


def _body(request: httpx.Request, guard: EgressGuard) -> bytes:
    """Connects to what the guard has checked, as DNS may answer differently a second time."""
    host, deadline = request.url.raw_host.decode(), time.monotonic() + _SECONDS
    request.extensions = {"sni_hostname": host, "timeout": httpx.Timeout(_SECONDS, connect=2).as_dict()}
    with httpx.HTTPTransport() as transport:
        for address in guard.check(host, "its address"):
            request.url = request.url.copy_with(host=address)
            with (
                suppress(httpx.ConnectError, httpx.ConnectTimeout),
                closing(transport.handle_request(request)) as response,
            ):
                if response.status_code != httpx.codes.OK:
                    raise UnavailableError(f"it answered with status {response.status_code}")
                body = b""
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MOST_BYTES or time.monotonic() > deadline:
                        raise UnavailableError(f"its answer is over 1 MiB, or took over {_SECONDS} seconds")
                return body
    raise UnavailableError("no connection to it could be made")
