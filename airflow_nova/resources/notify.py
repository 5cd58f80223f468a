"""Whom a pipeline tells about its runs, and what a receiver's address and headers must look like."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import AfterValidator, Field, model_validator

from airflow_nova.resources.base import Model, spelled

Event = Literal["started", "completed", "failed", "partial", "canceled", "paused", "late"]
NotifierKind = Literal["webhook", "slack"]
MAX_NOTIFIERS = 100
MAX_TABLES = 1000
_MAX_URL_LENGTH = 2048
_MAX_HEADERS = 32
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")
_HEADER_VALUE = re.compile(r"[\t -~]{0,8192}")
_OWN_HEADER = re.compile(
    r"content-type|x-filament-.*|host|content-length|transfer-encoding|connection|upgrade", re.IGNORECASE
)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}

# These checks raise ValueError, and never quote what they were given: it may be a secret.


def check_webhook_url(url: str) -> str:
    _parts(url)
    return url


def check_slack_url(url: str) -> str:
    parts = _parts(url)
    is_incoming_webhook = re.fullmatch(r"/services(/[\w-]+)+/?", parts.path)
    if parts.scheme != "https" or parts.netloc.lower() not in _SLACK_HOSTS or not is_incoming_webhook:
        raise ValueError(
            f"a Slack URL uses https, the host {' or '.join(_SLACK_HOSTS)}, and a path under /services/"
        )
    return url


def check_headers(headers: Any) -> dict[str, str]:
    if not isinstance(headers, dict) or not all(isinstance(value, str) for value in headers.values()):
        raise ValueError("headers are a JSON object of names to string values")
    if len(headers) > _MAX_HEADERS:
        raise ValueError(f"give at most {_MAX_HEADERS} headers")
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("a header's name is letters, digits and dashes, with no space or colon")
        if _OWN_HEADER.fullmatch(name):
            raise ValueError(f"the header {name} is set by the server; remove it")
        if not _HEADER_VALUE.fullmatch(value):
            raise ValueError("a header's value is one line of up to 8,192 ASCII characters")
    return {name: value.strip() for name, value in headers.items()}


def origin_of(url: str) -> tuple[str, str]:
    parts = _parts(url)
    return parts.scheme, parts.netloc.lower()


def _parts(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_absolute = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_absolute = False
    if not is_absolute or len(url) > _MAX_URL_LENGTH or not url.isprintable() or re.search(r"[ \\]", url):
        raise ValueError("give an absolute http or https URL of up to 2,048 characters, with no spaces")
    if "@" in parts.netloc or "#" in url:
        raise ValueError("a receiver's URL has no user, password or #fragment; send credentials in headers")
    return parts


class Webhook(Model):
    url: Annotated[str, AfterValidator(check_webhook_url)] | None = None
    """An address that is no secret."""
    connection: str | None = None
    """A connection that holds `url`, and may hold the secrets `headers` (a JSON object) and `token`."""

    @model_validator(mode="after")
    def _check_one_address(self) -> Self:
        # A connection's secrets go only to the address that was saved with them.
        if (self.url is None) == (self.connection is None):
            raise ValueError("give either `url`, or a `connection` that holds the URL and its secrets")
        return self


class Slack(Model):
    connection: str
    """A connection whose secret `url` is a Slack incoming webhook."""


class Notify(Model):
    webhook: Webhook | None = None
    slack: Slack | None = None
    when: list[Event] = Field(default=["failed"], min_length=1)
    """`failed` includes `partial`."""
    late_after: (
        Annotated[str, spelled(r"[1-9][0-9]{0,3}[smhd]", "a time such as 90s, 15m, 2h or 1d")] | None
    ) = None
    """A run is late if it has not finished this long after it was due."""
    tables: list[str] = Field(default=[], max_length=MAX_TABLES)
    """Tell only of runs that concern one of these, by their names in the source."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.webhook is None) == (self.slack is None):
            raise ValueError("give exactly one of `webhook` and `slack`")
        if "late" in self.when and self.late_after is None:
            raise ValueError("`when: [late]` needs `lateAfter`, such as 2h; add it")
        if "late" not in self.when and self.late_after is not None:
            raise ValueError("`lateAfter` needs `late` in `when`; add that, or remove it")
        return self

    @property
    def kind(self) -> NotifierKind:
        return "slack" if self.slack else "webhook"

    @property
    def connection(self) -> str | None:
        receiver = self.slack or self.webhook
        return receiver.connection if receiver else None

    @property
    def events(self) -> list[Event]:
        implied: list[Event] = ["partial"] if "failed" in self.when else []
        return list(dict.fromkeys([*self.when, *implied]))

    @property
    def patience(self) -> timedelta | None:
        if self.late_after is None:
            return None
        return timedelta(**{_UNITS[self.late_after[-1]]: int(self.late_after[:-1])})
