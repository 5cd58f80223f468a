"""Calls any operation of a server's OpenAPI document by its id."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from string import Formatter
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

from airflow_nova.errors import ConfigError, NovaError, UnavailableError

if TYPE_CHECKING:
    import httpx


class ApiError(NovaError):
    """The server answered with a status of 400 or above."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{message} (HTTP {status})")
        self.status = status
        self.message = message


class Operation(NamedTuple):
    method: str
    path: str

    @property
    def path_names(self) -> list[str]:
        return [name for _, name, _, _ in Formatter().parse(self.path) if name]


def is_loopback(url: str) -> bool:
    """A proxy from the environment cannot reach such a server, and should not see its tokens."""
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


class Client:
    """With no arguments it talks to `NOVA_URL`, or else to the server of `nova up`.

    It signs in with `NOVA_TOKEN`, or else with what `nova login` keeps, or else as the local administrator.
    """

    def __init__(
        self,
        base_url: str | None = None,
        token: str | Callable[[], str] | None = None,
        session: httpx.Client | None = None,
        timeout: float = 60,
    ) -> None:
        import httpx

        from airflow_nova.client.credentials import StoredSignIn
        from airflow_nova.client.local_server import LocalServer

        usual_url = os.environ.get("NOVA_URL", "").rstrip("/")
        base_url = (base_url or usual_url).rstrip("/") or None
        # A bundle may name another host, which must not get the token that goes with NOVA_URL.
        if usual_url in ("", base_url):
            token = token or os.environ.get("NOVA_TOKEN")
        local = LocalServer.find()
        if base_url is None:
            if local is None:
                raise ConfigError("no server is running here; start one with `nova up`, or set NOVA_URL")
            base_url = local.url
        self.base_url = _checked(base_url)
        if not token and (stored := StoredSignIn(base_url)).exists():
            token = stored.token
        # The local administrator's token goes to the local server and nowhere else.
        self._token = token or (local.token if local and local.url == self.base_url else None)
        self._session = session or httpx.Client(timeout=timeout, trust_env=not is_loopback(base_url))

    @cached_property
    def operations(self) -> dict[str, Operation]:
        paths = _field(self.request("GET", "/api/openapi.json"), "paths")
        if paths is None:
            raise UnavailableError(self._not_nova)
        return {
            details["operationId"]: Operation(method.upper(), path)
            for path, methods in paths.items()
            for method, details in methods.items()
        }

    def call(
        self,
        operation: str,
        path: Mapping[str, Any] | None = None,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
    ) -> Any:
        """The parsed answer, or None for a 204."""
        if operation not in self.operations:
            raise ValueError(f"unknown operation {operation}; `nova api --list` shows them all")
        target, values = self.operations[operation], path or {}
        if set(values) != set(target.path_names):
            raise ValueError(f"{operation} takes the path values: {', '.join(target.path_names) or 'none'}")
        url = target.path.format_map({name: _segment(str(value)) for name, value in values.items()})
        query = {name: value for name, value in (query or {}).items() if value is not None}
        response = self.request(target.method, url, params=query, json=body)
        return None if response.status_code == 204 else response.json()

    def request(
        self, method: str, path: str, *, content: bytes | Iterable[bytes] | None = None, **options: Any
    ) -> httpx.Response:
        """For bodies that are not JSON. `options` go to httpx."""
        import httpx

        token = ((self._token() if callable(self._token) else self._token) or "").strip()
        if not (token.isascii() and token.isprintable()):
            # httpx would quote it in its error.
            raise ConfigError("the token holds a line break or another stray character; copy it again")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        try:
            response = self._session.request(
                method,
                self.base_url + path,
                content=content,
                headers=headers | options.pop("headers", {}),
                **options,
            )
        except httpx.HTTPError as error:
            raise UnavailableError(f"{self.base_url} did not answer: {error}") from error
        if response.status_code >= 300:
            raise ApiError(response.status_code, _field(response, "error") or self._not_nova)
        return response

    @property
    def _not_nova(self) -> str:
        return f"{self.base_url} did not answer as a Nova server"

    def me(self) -> dict[str, Any]:
        answer: dict[str, Any] = self.call("me")
        return answer

    def query(self, sql: str) -> dict[str, Any]:
        """`columns` and `rows`; `truncated` is true if there were more than the server answers with."""
        import httpx

        # The warehouse's time limit ends a statement. Giving up sooner would cancel it.
        timeout = httpx.Timeout(self._session.timeout.connect, read=None)
        answer: dict[str, Any] = self.request("POST", "/api/query", json={"sql": sql}, timeout=timeout).json()
        return answer


def _checked(url: str) -> str:
    import httpx

    with suppress(httpx.InvalidURL, ValueError):
        if urlsplit(url).scheme in ("http", "https") and httpx.URL(url).host:
            return url
    raise ConfigError(f"the server's address is {url.rpartition('@')[2]!r}; write it as https://host:port")


def _field(response: httpx.Response, name: str) -> Any:
    """None if the answer is no JSON object, as that of a proxy or another site may be."""
    try:
        return response.json().get(name)
    except (ValueError, AttributeError):
        return None


def _segment(value: str) -> str:
    # httpx would resolve a bare `..` against the path before it.
    return quote(value, safe="") if value.strip(".") else value.replace(".", "%2E")
