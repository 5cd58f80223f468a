"""One HTTP exchange with an address that the egress guard has checked, within a time and a size."""

from __future__ import annotations

import ssl
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpcore
import httpx

from airflow_nova.errors import DataError, UnavailableError
from airflow_nova.providers.egress import EgressGuard

_CONNECT_SECONDS = 10
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_BROKEN = (
    httpcore.TimeoutException,
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.UnsupportedProtocol,
)


class Transport:
    """Follows no redirect, keeps no cookie, uses no proxy and logs no URL. For one thread."""

    def __init__(self, guard: EgressGuard) -> None:
        self._network = _GuardedNetwork(guard)
        self._pool = httpcore.ConnectionPool(
            trusted_certificates(), keepalive_expiry=5, network_backend=self._network
        )

    def close(self) -> None:
        self._pool.close()

    def exchange(
        self, request: httpx.Request, subject: str, seconds: float, most_bytes: int | None
    ) -> httpx.Response:
        """Errors name `subject` and nothing of the request. Without `most_bytes`, no body is read."""
        self._network.subject, self._network.deadline = subject, time.monotonic() + seconds
        url = request.url
        target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        try:
            with self._pool.stream(
                request.method, target, headers=request.headers.raw, content=request.content or None
            ) as answer:
                headers = httpx.Headers(answer.headers)
                is_packed = headers.pop("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
                body = _body(answer.iter_stream(), is_packed, most_bytes, subject) if most_bytes else b""
        except _BROKEN as error:
            raise UnavailableError(f"{subject} did not answer: {_cause(error, seconds)}") from None
        return httpx.Response(answer.status, headers=headers, content=body, request=request)


def retry_after_seconds(response: httpx.Response) -> float:
    text = response.headers.get("retry-after", "")
    try:
        if text.isdecimal():
            return float(text)
        return (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError, OverflowError):
        return 0


def _body(chunks: Iterable[bytes], is_packed: bool, most_bytes: int, subject: str) -> bytes:
    body, unpacker = bytearray(), zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        for chunk in chunks:
            body += unpacker.decompress(chunk, most_bytes + 1 - len(body)) if is_packed else chunk
            if len(body) > most_bytes:
                raise DataError(f"{subject} answered with over {most_bytes / 2**20:g} MiB; ask it for less")
    except zlib.error:
        raise DataError(f"{subject} says that its answer is compressed, and it cannot be unpacked") from None
    if is_packed and body and not unpacker.eof:
        raise UnavailableError(f"{subject} did not answer: its compressed answer is cut short")
    return bytes(body)


def _cause(error: Exception, seconds: float) -> str:
    """Not the error's own words, which may quote a header."""
    if isinstance(error, httpcore.TimeoutException):
        return f"TimeoutError after {seconds:g} seconds"
    if error.args and isinstance(error.args[0], ssl.SSLCertVerificationError):
        return f"its certificate is refused ({error.args[0].verify_message})"
    return type(error).__name__


@cache
def trusted_certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class _GuardedNetwork(httpcore.SyncBackend):
    """Connects to what the guard has checked, as DNS may answer differently a second time."""

    def __init__(self, guard: EgressGuard) -> None:
        self._guard = guard
        self.subject, self.deadline = "", 0.0

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise httpcore.ReadTimeout
        return left

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        addresses = self._guard.check(host, self.subject)
        for index, address in enumerate(addresses):
            # An address that stays silent must leave time for the others.
            seconds = min(_CONNECT_SECONDS, self.seconds_left() / min(2, len(addresses) - index))
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return _TimedStream(super().connect_tcp(address, port, seconds), self)
        cause = "no connection could be made" if addresses else "DNS does not know its host"
        raise UnavailableError(f"{self.subject} did not answer: {cause}")


class _TimedStream(httpcore.NetworkStream):
    """One deadline for all reads and writes, so that an answer that drips cannot hold a task."""

    def __init__(self, stream: httpcore.NetworkStream, network: _GuardedNetwork) -> None:
        self._stream, self._network = stream, network

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._network.seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._network.seconds_left())

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        secured = self._stream.start_tls(ssl_context, server_hostname, self._network.seconds_left())
        return _TimedStream(secured, self._network)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
