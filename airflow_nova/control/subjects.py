"""Builds the subject of a request from what the server knows, and never from the request itself."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterable, Mapping

from sqlalchemy import bindparam, select

from airflow_nova.control.caller import Caller
from airflow_nova.control.secrets import Secrets
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.policies import AttributeProviderRow, MembershipRow
from airflow_nova.errors import NovaError
from airflow_nova.governance import grants
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects.origins import Records
from airflow_nova.providers.objects.policies import Book, read_book
from airflow_nova.resources.attributes import Attributes, merged_attributes
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
# So that an outage does not make every query wait for it.
_RETRY_SECONDS = 10
# Built once, as every query under a policy runs them.
_MEMBERSHIPS = (
    select(MembershipRow.attributes)
    .where(MembershipRow.sub == bindparam("sub"), MembershipRow.owner_group.in_(bindparam("groups")))
    .order_by(MembershipRow.owner_group)
)
_PROVIDERS = (
    select(AttributeProviderRow)
    .where(AttributeProviderRow.owner_group.in_(bindparam("groups")))
    .order_by(AttributeProviderRow.owner_group)
)


class Subjects:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self.secrets = Secrets(settings, store)
        self._lock = threading.Lock()
        self._answers: dict[tuple[object, ...], tuple[float, Attributes | None]] = {}

    def of(self, caller: Caller) -> Subject:
        with self._store.read() as session:
            whose = {"sub": caller.sub, "groups": list(caller.groups)}
            own = merged_attributes(session.scalars(_MEMBERSHIPS, whose))
            providers = session.scalars(_PROVIDERS, whose).all()
        # A membership's value wins, so that an outage can take an attribute away but never change it.
        provided = {**self._provided(providers, caller.email), "email": caller.email} if caller.email else {}
        return Subject.of(caller.identity, provided | own)

    def sight(self, caller: Caller) -> Sight:
        """Attributes are looked up only for a caller whom some policy binds."""
        return self._sight(caller, read_book(self._settings))

    def grant(self, caller: Caller) -> tuple[str | None, str]:
        """The token for a worker, which needs none while there is no policy, and the digest of its sight."""
        book = read_book(self._settings)
        if not (book.rules or Records(self._settings).any_has_rules()):
            return None, ""
        sight = self._sight(caller, book)
        return grants.sign(self._settings, sight.subject, book), sight.digest

    def _sight(self, caller: Caller, book: Book) -> Sight:
        sight = Sight(self._settings, grants.grant_for(Subject.of(caller.identity), book))
        return sight if sight.is_unbound else Sight(self._settings, grants.grant_for(self.of(caller), book))

    def _provided(self, providers: Iterable[AttributeProviderRow], email: str) -> Attributes:
        """None at all if one provider fails: part of a list of forbidden values would forbid less."""
        answers = [self._answer(provider, email) for provider in providers]
        known: list[Mapping] = [answer for answer in answers if answer is not None]
        return merged_attributes(known) if len(known) == len(answers) else {}

    def _answer(self, row: AttributeProviderRow, email: str) -> Attributes | None:
        from airflow_nova.providers.attribute_provider import fetch_attributes

        key = (email, row.url, row.path, row.cache_seconds, row.sealed_headers)
        expiry, answer = self._answers.get(key, (0, None))
        if time.monotonic() < expiry:
            return answer
        try:
            headers = self.secrets.unseal(row.sealed_headers)
            answer = fetch_attributes(row.url, headers, row.path, email, self._settings.egress_allow)
        except NovaError as error:
            log.warning("The attribute provider of %s gave no attributes: %s", row.owner_group, error)
            answer = None
        seconds = min(row.cache_seconds, _RETRY_SECONDS) if answer is None else row.cache_seconds
        with self._lock:
            moment = time.monotonic()
            self._answers = {each: kept for each, kept in self._answers.items() if kept[0] > moment}
            self._answers[key] = moment + seconds, answer
        return answer
