"""Posts one JSON document to a receiver."""

from __future__ import annotations

import asyncio
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple

import httpx

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.egress import EgressGuard


class Reply(NamedTuple):
    status: int
    retry_after_seconds: float


@dataclass(frozen=True)
class Post:
    url: str = field(repr=False)
    body: Any
    headers: Mapping[str, str] = field(repr=False)
    seconds: float
    """For the whole exchange."""
    guard: EgressGuard | None
    """None only for an address that the server's own settings give."""

    def send(self) -> Reply:
        """Follows no redirect and reads no body. An error names neither the URL nor a header."""
        try:
            request = httpx.Request("POST", self.url, json=self.body, headers=self.headers)
            if self.guard is None:
                exchange = _post_freely(request)
            else:
                exchange = _post_to(self.guard.check(request.url.raw_host.decode(), "the receiver"), request)
            response = asyncio.run(asyncio.wait_for(exchange, self.seconds))
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise UnavailableError(f"the receiver did not answer: {type(error).__name__}") from None
        return Reply(response.status_code, _seconds(response.headers.get("retry-after", "")))


async def _post_freely(request: httpx.Request) -> httpx.Response:
    async with httpx.AsyncClient(verify=_trusted()) as client:
        return await client.send(request, stream=True)


async def _post_to(addresses: list[str], request: httpx.Request) -> httpx.Response:
    """Connects to what the guard has checked, as DNS may answer differently a second time."""
    request.extensions = {"sni_hostname": request.url.raw_host.decode(), "timeout": {"connect": 2}}
    # A bare transport, as a client would log the URL.
    async with httpx.AsyncHTTPTransport(verify=_trusted()) as transport:
        for address in addresses:
            request.url = request.url.copy_with(host=address)
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await transport.handle_async_request(request)
    cause = "no connection could be made or secured" if addresses else "DNS does not know its host"
    raise UnavailableError(f"the receiver did not answer: {cause}")


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.isdecimal():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0
