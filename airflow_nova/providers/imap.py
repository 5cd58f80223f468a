"""An IMAP account's folders as tables. A position is the last UID read, under the folder's UIDVALIDITY."""

from __future__ import annotations

import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC
from itertools import islice
from typing import Any

from imapclient import IMAPClient, exceptions

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.connection_fields import port_of
from airflow_nova.providers.connectors.messages import ImapConfig
from airflow_nova.providers.imap_mail import item_of
from airflow_nova.providers.items import Item, read_of, read_of_list
from airflow_nova.providers.resumable import Held, Increment
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions

_PORTS = {"tls": 993, "starttls": 143}
_TIMEOUT_SECONDS = 60
_FETCH_MESSAGES, _FETCH_BYTES = 100, 2**24
_NOT_FOLDERS = {b"\\noselect", b"\\nonexistent"}


@contextmanager
def open_source(connection: Connection, options: SourceOptions, config: ImapConfig) -> Iterator[Mailbox]:
    subject, fields = f"connection {connection.name}", connection.config | connection.secret
    if (security := fields.get("security", "tls")) not in _PORTS:
        raise ConfigError(f"{subject}: its security must be tls or starttls")
    user, secret = fields.get("user", ""), fields.get("token") or fields.get("password", "")
    if not (fields.get("host") and user and secret and (user + secret).isprintable()):
        raise ConfigError(f"{subject} needs a host, a user, and a password or a token, each of one line")
    try:
        trust = ssl.create_default_context(cadata=fields.get("caCertificate"))
    except (ssl.SSLError, TypeError):
        raise ConfigError(f"{subject}: its caCertificate is not a certificate in PEM; correct it") from None
    with _translated(subject):
        client = IMAPClient(
            fields["host"],
            port_of(connection, _PORTS[security]),
            ssl=security == "tls",
            ssl_context=trust,
            timeout=_TIMEOUT_SECONDS,
        )
    with client:
        client.normalise_times = False
        with _translated(subject):
            if security == "starttls":
                client.starttls(trust)
            # LOGIN takes ASCII alone.
            with_password = client.login if (user + secret).isascii() else client.plain_login
            (client.oauth2_login if fields.get("token") else with_password)(user, secret)
        yield Mailbox(client, subject, config)


class Mailbox:
    """Folders are opened read-only and bodies only peeked at, so no flag changes."""

    def __init__(self, client: IMAPClient, subject: str, config: ImapConfig) -> None:
        self._client, self._subject, self._config = client, subject, config

    def discover(self) -> list[str]:
        with _translated(self._subject):
            folders = self._client.list_folders()
        return sorted(
            str(name) for flags, _, name in folders if _NOT_FOLDERS.isdisjoint(map(bytes.lower, flags))
        )

    def scope(self, table: str) -> str:
        return f"{table} {self._config.filters}"

    def read(self, table: str, options: TableOptions) -> AbstractContextManager[TableRead]:
        def items() -> Iterator[Item]:
            self._open(table)
            return (item for _, item in self._items(self._search(0)))

        return nullcontext(read_of(table, options, items))

    def read_from(self, table: str, options: TableOptions, held: Held) -> AbstractContextManager[Increment]:
        """Under a new UIDVALIDITY the old numbers mean nothing. An item's id does not depend on them."""
        validity, saved, cap = self._open(table), held.position, self._config.max_per_run
        after = saved["uid"] if saved.get("validity") == validity else 0
        uids = self._search(after)
        found = list(islice(self._items(uids), cap + 1))
        taken, has_more = found[:cap], len(found) > cap
        position = {"validity": validity, "uid": taken[-1][0] if has_more else max(uids, default=after)}
        read = read_of_list(table, options, [item for _, item in taken])
        # Any mail may be one that was read before: moved away and back, it has a new number too.
        return nullcontext(Increment(read, position, has_more, overlaps=bool(saved)))

    def _open(self, folder: str) -> int:
        with _translated(self._subject):
            return int(self._client.select_folder(folder, readonly=True)[b"UIDVALIDITY"])

    def _search(self, after: int) -> list[int]:
        config = self._config
        criteria: list[Any] = ["UID", f"{after + 1}:*"]
        for key, value in (("SINCE", config.since), ("KEYWORD", config.label), ("TEXT", config.query)):
            criteria += [key, value] if value else []
        with _translated(self._subject):
            found = self._client.search(criteria, None if (config.query or "").isascii() else "UTF-8")
        # `n:*` has the last message even when that is below n.
        return sorted(uid for uid in found if uid > after)

    def _items(self, uids: list[int]) -> Iterator[tuple[int, Item]]:
        seen = set()
        for group in self._groups(uids):
            with _translated(self._subject):
                fetched = self._client.fetch(group, ["BODY.PEEK[]", "INTERNALDATE"])
            # One that has been deleted since the search has no body.
            for uid in (uid for uid in group if fetched.get(uid, {}).get(b"BODY[]") is not None):
                item = item_of(fetched[uid][b"BODY[]"], fetched[uid][b"INTERNALDATE"].astimezone(UTC))
                if item.item_id not in seen and self._config.wants(item.subject, item.text):
                    seen.add(item.item_id)
                    yield uid, item

    def _groups(self, uids: list[int]) -> Iterator[list[int]]:
        """Small enough to fetch at once."""
        for start in range(0, len(uids), _FETCH_MESSAGES):
            some = uids[start : start + _FETCH_MESSAGES]
            with _translated(self._subject):
                sizes = self._client.fetch(some, ["RFC822.SIZE"])
            group, size = [], 0
            for uid in some:
                group.append(uid)
                size += sizes.get(uid, {}).get(b"RFC822.SIZE", 0)
                if size > _FETCH_BYTES or uid == some[-1]:
                    yield group
                    group, size = [], 0


@contextmanager
def _translated(subject: str) -> Iterator[None]:
    """No error quotes the server, which may repeat what it was sent."""
    try:
        yield
    except ssl.SSLCertVerificationError as error:
        raise ConfigError(
            f"{subject}: the server's certificate is not trusted ({error.verify_message}); "
            "check its host, or give its caCertificate"
        ) from None
    except exceptions.LoginError:
        raise ConfigError(f"{subject}: the server refused the login; check its user and secret") from None
    except (OSError, UnicodeError, exceptions.IMAPClientAbortError) as error:
        raise UnavailableError(
            f"{subject}: it did not answer ({type(error).__name__}); check its host, port and security"
        ) from None
    except exceptions.IMAPClientError as error:
        raise ConfigError(
            f"{subject}: the server refused a command ({type(error).__name__}); "
            "check its security, the folder, `query` and `label`"
        ) from None
