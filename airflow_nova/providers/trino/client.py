"""Trino's HTTP protocol, a request at a time.

The package's cursor is not used: it hides the moment when a statement has its id but has not started, and it
sends a statement again when a reply is lost.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import requests
from trino.auth import BasicAuthentication
from trino.client import ClientSession, TrinoRequest, TrinoStatus
from trino.exceptions import HttpError, TrinoConnectionError, TrinoQueryError

from airflow_nova.errors import ConfigError, NotConfiguredError, SqlError, UnavailableError
from airflow_nova.providers.engine import cancelled
from airflow_nova.resources.warehouse import warehouse_tag
from airflow_nova.settings import DEFAULT_CATALOG, Settings

Rows = list[list[Any]]

_POLL_ATTEMPTS = 5
# Trino answers each request within seconds, however long its statement runs.
_TIMEOUT_SECONDS = (10, 30)
_PAUSE_SECONDS = 0.5
_NOT_READY = ("SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE", "QUERY_QUEUE_FULL")
_NETWORK_FAILURE = re.compile(r"java\.net\.(Connect|Socket|SocketTimeout|UnknownHost)Exception")


class FailedError(SqlError):
    """Trino said that the statement failed."""

    def __init__(self, error: TrinoQueryError) -> None:
        super().__init__(error.message)
        self.name = error.error_name
        self.is_users_mistake = error.error_type == "USER_ERROR" and self.name != "USER_CANCELED"
        self.leaves_commit_open = "CommitStateUnknownException" in str(error.failure_info)

    def __reduce__(self) -> tuple[type[SqlError], tuple[Any, ...]]:
        return SqlError, self.args


class LostError(UnavailableError):
    """Trino stopped answering about a statement that it may be running."""


@dataclass(frozen=True)
class Login:
    url: str
    credential: str = field(repr=False)
    user: str
    source: str
    warehouse: str | None = None

    @classmethod
    def of(cls, settings: Settings, user: str, source: str, warehouse: str | None = None) -> Login:
        url = settings.trino_url.rstrip("/")
        if not url.startswith(("http://", "https://")) or urlsplit(url).path:
            raise ConfigError(f"[nova] trino_url is {url!r}; write https://host or https://host:port")
        if settings.trino_credential and not url.startswith("https://"):
            raise ConfigError("[nova] trino_credential is sent over HTTPS only; give an https:// trino_url")
        return cls(url, settings.trino_credential, user, source, warehouse)

    def request(self, http: requests.Session) -> TrinoRequest:
        address = urlsplit(self.url)
        account, _, password = self.credential.partition(":")
        # With no encoding on offer, rows come inside the replies and not from a spool.
        session = ClientSession(
            self.user,
            catalog=DEFAULT_CATALOG,
            source=self.source,
            client_tags=[warehouse_tag(self.warehouse)] if self.warehouse else None,
            timezone="UTC",
            encoding=[],
        )
        return TrinoRequest(
            address.hostname or "",
            address.port or (443 if address.scheme == "https" else 80),
            session,
            http,
            address.scheme,
            BasicAuthentication(account, password) if self.credential else None,
            max_attempts=1,
            request_timeout=_TIMEOUT_SECONDS,
        )


class Client:
    """Sends the statements of one call to the engine, one after another, until it is cancelled."""

    def __init__(self, login: Login) -> None:
        self.login = login
        self._query: Query | None = None
        self._is_cancelled = False

    @contextmanager
    def submit(self, sql: str) -> Iterator[Query]:
        """Trino starts the statement when it is first read from. Leaving the block ends it."""
        self.stop_if_cancelled()
        with requests.Session() as http:
            self._query = query = Query(self.login.request(http), sql, self.stop_if_cancelled)
            try:
                yield query
            finally:
                self._query = None
                query.end()

    def run(self, sql: str) -> Rows:
        with self.submit(sql) as query:
            return query.all_rows()

    def cancel(self) -> None:
        self._is_cancelled = True
        if query := self._query:
            query.end()

    def stop_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise cancelled()

    def pause(self) -> None:
        time.sleep(_PAUSE_SECONDS)
        self.stop_if_cancelled()


class Query:
    def __init__(self, request: TrinoRequest, sql: str, stop_if_cancelled: Callable[[], None]) -> None:
        self._request = request
        self._stop_if_cancelled = stop_if_cancelled
        self._has_ended = False
        self.stats: dict[str, Any] = {}
        self._status = self._exchange(lambda: request.post(sql), UnavailableError)
        self.id = self._status.id
        # A page has an address of its own, so asking for it again is safe.
        request.max_attempts = _POLL_ATTEMPTS

    def columns(self) -> list[tuple[str, str]]:
        """Each name and type."""
        while self._status.columns is None and self._status.next_uri:
            self._advance(self._status.next_uri)
        return [(column["name"], column["type"]) for column in self._status.columns or []]

    def pages(self) -> Iterator[Rows]:
        while True:
            if isinstance(self._status.rows, list) and self._status.rows:
                yield self._status.rows
            if not self._status.next_uri:
                return
            self._advance(self._status.next_uri)

    def all_rows(self) -> Rows:
        return [row for page in self.pages() for row in page]

    def end(self) -> None:
        """If Trino does not hear this, it drops the statement after some minutes without a reader."""
        had_ended, self._has_ended = self._has_ended, True
        if (address := self._status.next_uri) and not had_ended:
            with suppress(requests.RequestException):
                self._request.delete(address)

    def _advance(self, address: str) -> None:
        self._stop_if_cancelled()
        if self._has_ended:
            raise SqlError("The statement has ended; read its rows inside the `with` block.")
        self._status = self._exchange(lambda: self._request.get(address), LostError)

    def _exchange(
        self, send: Callable[[], requests.Response], silence: type[UnavailableError]
    ) -> TrinoStatus:
        server = self._request.get_url("")
        try:
            response = send()
            if response.status_code in (401, 403) and silence is not LostError:
                raise NotConfiguredError(
                    f"Trino at {server} refused to sign Nova in (HTTP {response.status_code}); "
                    "check [nova] trino_credential, and that its account may act as other users"
                )
            status = self._request.process(response)
        except TrinoQueryError as error:
            self._has_ended = True
            self._stop_if_cancelled()
            if error.error_name in _NOT_READY:
                raise UnavailableError(f"Trino at {server} is not ready: {error.message}") from None
            failure = FailedError(error)
            is_plain = not (failure.is_users_mistake or failure.leaves_commit_open)
            if is_plain and _NETWORK_FAILURE.search(str(error.failure_info)):
                raise UnavailableError(
                    f"Trino at {server} cannot reach its catalog or storage: {error.message}"
                ) from None
            raise failure from None
        except (requests.RequestException, HttpError, TrinoConnectionError, ValueError, KeyError) as error:
            self._request.max_attempts = 1  # So that `end` does not wait as long again.
            self._stop_if_cancelled()
            # The library's message would show the page's address, which lets anyone read its rows.
            reason = str(error)[:9] if isinstance(error, HttpError) else type(error).__name__
            raise silence(f"Trino at {server} did not answer ({reason})") from None
        self.stats.update(status.stats)
        return status
