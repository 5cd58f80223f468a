"""The client for every fetch: redirects, credentials, retries and rate limits over the guarded transport."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.connectors.web import FetchLimits
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.providers.web.addresses import Origin, origin_of, shown, web_address
from airflow_nova.providers.web.credentials import Credentials
from airflow_nova.providers.web.transport import Transport, retry_after_seconds
from airflow_nova.resources.connection import Connection
from airflow_nova.settings import Settings

AGENT = "airflow-nova"
LONGEST_WAIT_SECONDS = 900
_FIRST_WAIT_SECONDS = 0.5
_MOST_REDIRECTS = 10
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_HEADERS = {"User-Agent": AGENT, "Accept-Encoding": "gzip"}
_ADVICE = {401: "check the connection's secret", 403: "check what the connection's account may read"}

RedirectCheck = Callable[[httpx.URL, httpx.URL], None]


class StatusError(ConfigError):
    """An answer that is no success, and would be the same again."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def within_origin(before: httpx.URL, after: httpx.URL) -> None:
    if origin_of(before) != origin_of(after):
        raise ConfigError(
            f"{shown(before)} leads on to {shown(after)}, which is another origin and is not followed; "
            "if you trust it, give that address"
        )


def anywhere(before: httpx.URL, after: httpx.URL) -> None:
    """The egress guard still applies, and no credentials go along."""


class WebClient:
    """For one thread. `connection` signs the requests that go to the origin of its `baseUrl`."""

    def __init__(
        self, settings: Settings, limits: FetchLimits | None = None, connection: Connection | None = None
    ) -> None:
        self._limits = limits or FetchLimits()
        self._credentials = Credentials(connection, self._post_form) if connection else None
        self._transport = Transport(EgressGuard(settings.egress_allow))
        self._gaps: dict[Origin, float] = {}
        self._last_sent: dict[Origin, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def slow_down(self, url: httpx.URL, seconds: float) -> None:
        """At least this long between two requests to the origin."""
        self._gaps[origin_of(url)] = seconds

    def fetch(
        self,
        url: str | httpx.URL,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        json: Any = None,
        form: Mapping[str, str] | None = None,
        redirects: RedirectCheck = within_origin,
        signed: bool = True,
    ) -> httpx.Response:
        """A whole, successful answer, whose `url` is where it came from. A request may be sent again."""
        url, sent = web_address(url, "the address"), httpx.Headers(_HEADERS)
        sent.update(headers)
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._retried(httpx.Request(method, url, headers=sent, json=json, data=form), signed)
            if not response.has_redirect_location:
                return _successful(response)
            following = web_address(response.headers["location"], f"the redirect of {shown(url)}", url)
            redirects(url, following)
            if origin_of(following) != origin_of(url):
                sent = httpx.Headers(_HEADERS)
            if response.status_code == httpx.codes.SEE_OTHER or origin_of(following) != origin_of(url):
                method, json, form = "GET", None, None
            url = following
        raise ConfigError(f"{shown(url)} redirects over {_MOST_REDIRECTS} times; check the address")

    def _post_form(self, url: str, form: Mapping[str, str]) -> httpx.Response:
        return self.fetch(url, method="POST", form=form, headers={"Accept": "application/json"}, signed=False)

    def _retried(self, request: httpx.Request, signed: bool) -> httpx.Response:
        retrying = Retrying(
            retry=retry_if_exception_type(UnavailableError) | retry_if_result(_may_pass),
            stop=stop_after_attempt(self._limits.retries + 1),
            wait=_seconds_to_wait,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        credentials = self._credentials if signed else None
        response = retrying(self._send, request, credentials and credentials.signed(request))
        if response.status_code == httpx.codes.UNAUTHORIZED and credentials and credentials.renew(request):
            return retrying(self._send, request, credentials.signed(request))
        return response

    def _send(self, request: httpx.Request, signed: httpx.Request | None) -> httpx.Response:
        limits, origin = self._limits, origin_of(request.url)
        gap = max(self._gaps.get(origin, 0), 1 / (limits.requests_per_second or float("inf")))
        if gap and origin in self._last_sent:
            time.sleep(max(0, self._last_sent[origin] + gap - time.monotonic()))
        self._last_sent[origin] = time.monotonic()
        response = self._transport.exchange(
            signed or request, shown(request.url), limits.timeout_seconds, limits.max_response_mib << 20
        )
        response.request = request
        return response


def _may_pass(response: httpx.Response) -> bool:
    # Some APIs state a rate limit as a 403.
    is_limited = response.status_code == httpx.codes.FORBIDDEN and "retry-after" in response.headers
    return response.status_code in _PASSING or is_limited


def _seconds_to_wait(state: RetryCallState) -> float:
    backoff = min(_FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1), 60)
    if state.outcome is None or state.outcome.failed:
        return backoff
    response = state.outcome.result()
    if (asked := retry_after_seconds(response)) > LONGEST_WAIT_SECONDS:
        raise UnavailableError(f"{shown(response.url)} asks for a wait of {asked:.0f} seconds; run it later")
    return max(asked, backoff)


def _successful(response: httpx.Response) -> httpx.Response:
    """An error never quotes the body, which may repeat a secret."""
    status = response.status_code
    if response.is_success:
        return response
    answered = f"{shown(response.url)} answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if _may_pass(response) or response.is_server_error:
        raise UnavailableError(f"{answered}; try again later, or lower `requests_per_second`")
    raise StatusError(f"{answered}; {_ADVICE.get(status, 'check the address and its parameters')}", status)
