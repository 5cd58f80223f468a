"""Slack's channels as tables. A position is the time up to which every message and reply has been read."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime, time, timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property
from heapq import nsmallest
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry.builtin_handlers import (
    ConnectionErrorRetryHandler,
    RateLimitErrorRetryHandler,
    ServerErrorRetryHandler,
)

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.providers.connectors.messages import SlackConfig
from airflow_nova.providers.items import Item, read_of, read_of_list, storable
from airflow_nova.providers.resumable import Held, Increment
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.settings import Settings

Message = dict[str, Any]
_OWN_ADDRESSES = ("https://slack.com/api", "https://slack-gov.com/api")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# A message may show a moment after its time. Younger ones are left to the next run.
_SETTLING = timedelta(seconds=5)
_PAGE = 200
_NOTICES = ("channel_", "group_", "pinned_item", "unpinned_item", "bot_add", "bot_remove", "tombstone")
_PASSING = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")


def open_source(
    connection: Connection, options: SourceOptions, config: SlackConfig, settings: Settings
) -> AbstractContextManager[Slack]:
    address = connection.config.get("baseUrl", _OWN_ADDRESSES[0]).rstrip("/")
    # Slack's client follows redirects unguarded, so it talks only to those whom an administrator trusts.
    if address not in _OWN_ADDRESSES and urlsplit(address).hostname not in settings.egress_allow:
        raise ConfigError(
            f"connection {connection.name}: its baseUrl is not Slack's; remove it, "
            "or ask an administrator to list its host in [nova] egress_allow"
        )
    token = connection.secret.get("token", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise ConfigError(f"connection {connection.name} has no usable token; give a bot's or a user's")
    retries = [RateLimitErrorRetryHandler(10), ServerErrorRetryHandler(2), ConnectionErrorRetryHandler(2)]
    return nullcontext(
        Slack(WebClient(token, f"{address}/", retry_handlers=retries), connection.name, config)
    )


class Slack:
    def __init__(self, client: WebClient, connection: str, config: SlackConfig) -> None:
        self._client, self._subject, self._config = client, f"connection {connection}", config
        floor = datetime.combine(config.since, time(), UTC) if config.since else _EPOCH
        self._before_floor = max(_micros(floor) - 1, 0)

    def discover(self) -> list[str]:
        return sorted(self._channels)

    def scope(self, table: str) -> str:
        return f"{self._channels[table]} {self._config.filters}"

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        channel, after = self._channels[table], self._before_floor

        def items() -> Iterator[Item]:
            for message in self._history(channel, after):
                replies = self._replies(channel, message, after) if self._has_news(message, after) else ()
                for each in (*([message] if self._is_own_item(message) else ()), *replies):
                    if _time(each) > after and (item := self._item(channel, each)):
                        yield item

        return nullcontext(read_of(table, options, items))

    def read_from(self, table: str, options: TableOptions, held: Held) -> AbstractContextManager[Increment]:
        channel, cap = self._channels[table], self._config.max_per_run
        after = reached = max(int(held.position.get("time", 0)), self._before_floor)
        # Fixed first: else a reply to a thread already passed could fall behind the position.
        until = _micros(self._now() - _SETTLING)
        found: dict[int, Item] = {}

        def note(message: Message) -> None:
            nonlocal reached
            if after < _time(message) <= until:
                reached = max(reached, _time(message))
                if item := self._item(channel, message):
                    found[_time(message)] = item

        def keep_oldest() -> None:
            nonlocal found, until
            if len(found) > cap:
                found = dict(nsmallest(cap + 1, found.items()))
                until = max(found)

        threads = []
        for message in self._history(channel, after):
            note(message)
            threads += [{"ts": message["ts"]}] if self._has_news(message, after) else []
            if len(found) > 2 * cap:
                keep_oldest()
        for thread in sorted(threads, key=_time):
            keep_oldest()
            if _time(thread) < until:
                for reply in self._replies(channel, thread, after):
                    note(reply)
        taken, has_more = sorted(found)[:cap], len(found) > cap
        read = read_of_list(table, options, [found[moment] for moment in taken])
        return nullcontext(Increment(read, {"time": taken[-1] if has_more else reached}, has_more))

    @cached_property
    def _channels(self) -> dict[str, str]:
        """A token without the scope for private channels has the public ones."""

        def joined(types: str) -> dict[str, str]:
            listed = self._pages(self._client.users_conversations, "channels", types=types)
            return {channel["name"]: channel["id"] for channel in listed}

        try:
            return joined("public_channel,private_channel")
        except _MissingScopeError:
            return joined("public_channel")

    def _now(self) -> datetime:
        """On Slack's clock."""
        with self._translated():
            headers = {name.lower(): value for name, value in self._client.auth_test().headers.items()}
        return parsedate_to_datetime(headers["date"])

    def _history(self, channel: str, after: int) -> Iterator[Message]:
        """Newest first. A reply does not move its thread, so with threads it goes back to the start."""
        oldest = _stamp(0 if self._config.threads else after)
        return self._pages(self._client.conversations_history, "messages", channel=channel, oldest=oldest)

    def _has_news(self, message: Message, after: int) -> bool:
        return self._config.threads and _time(message, "latest_reply") > after

    def _is_own_item(self, message: Message) -> bool:
        """A reply that was also sent to the channel comes with its thread."""
        return not self._config.threads or message.get("thread_ts", message["ts"]) == message["ts"]

    def _replies(self, channel: str, thread: Message, after: int) -> Iterator[Message]:
        place = {"channel": channel, "ts": thread["ts"], "oldest": _stamp(after)}
        messages = self._pages(self._client.conversations_replies, "messages", **place)
        return (message for message in messages if message["ts"] != thread["ts"])

    def _item(self, channel: str, message: Message) -> Item | None:
        """Bots often put all that they say into attachments."""
        extras = (each.get("text") or each.get("fallback") for each in message.get("attachments", ()))
        text = storable(html.unescape("\n".join(filter(None, (message.get("text"), *extras)))))
        if message.get("subtype", "").startswith(_NOTICES) or not self._config.wants(text):
            return None
        return Item(
            item_id=f"{channel}/{message['ts']}",
            thread_id=f"{channel}/{message.get('thread_ts', message['ts'])}",
            sent_at=_EPOCH + _time(message) * _MICROSECOND,
            author=message.get("user") or message.get("bot_id"),
            recipients=None,
            subject=None,
            text=text,
            attachments=storable("\n".join(f["name"] for f in message.get("files", ()) if "name" in f))
            or None,
        )

    def _pages(self, method: Callable[..., Any], key: str, **arguments: str) -> Iterator[Message]:
        cursor, seen = None, set()
        while True:
            with self._translated():
                page = method(**arguments, limit=_PAGE, cursor=cursor)
            yield from page[key]
            cursor = page.get("response_metadata", {}).get("next_cursor")
            if cursor in seen or (not cursor and page.get("has_more")):
                raise UnavailableError(f"{self._subject}: Slack's pages do not lead to their end; run again")
            if not cursor:
                return
            seen.add(cursor)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except SlackApiError as error:
            raise self._refusal(error.response) from None
        except (SlackClientError, OSError, HTTPException, ValueError) as error:
            raise UnavailableError(
                f"{self._subject}: Slack did not answer ({type(error).__name__}); run again"
            ) from None

    def _refusal(self, response: Any) -> NovaError:
        code = str(response.get("error") or "")
        if code == "missing_scope":
            needed = str(response.get("needed"))[:200]
            return _MissingScopeError(f"{self._subject}: its token lacks a scope; give the app {needed}")
        if code in _PASSING or not code.isidentifier():
            reason = code if code in _PASSING else "with no result"
            return UnavailableError(f"{self._subject}: Slack answered {reason}; run again")
        return ConfigError(f"{self._subject}: Slack answered {code}; check its token, and the app's channels")


class _MissingScopeError(ConfigError):
    pass


def _time(message: Message, key: str = "ts") -> int:
    """In microseconds, which a float would round."""
    seconds, _, fraction = message.get(key, "0").partition(".")
    return int(seconds + fraction.ljust(6, "0"))


def _stamp(micros: int) -> str:
    return f"{micros // 10**6}.{micros % 10**6:06}" if micros else "0"


def _micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND
