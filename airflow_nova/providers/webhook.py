"""Posts one JSON document to a receiver."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.web.transport import Transport, retry_after_seconds, trusted_certificates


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
                response = asyncio.run(asyncio.wait_for(_post_freely(request), self.seconds))
            else:
                with closing(Transport(self.guard)) as transport:
                    response = transport.exchange(request, "the receiver", self.seconds, most_bytes=None)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise UnavailableError(f"the receiver did not answer: {type(error).__name__}") from None
        return Reply(response.status_code, retry_after_seconds(response))


async def _post_freely(request: httpx.Request) -> httpx.Response:
    async with httpx.AsyncClient(verify=trusted_certificates()) as client:
        return await client.send(request, stream=True)
