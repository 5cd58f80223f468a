"""An administrator's emergency read of a group's secret: the one way that a person sees one again."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import NoReturn

from sqlalchemy import select

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_rows import find_connection
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.secrets import Secrets
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import AuditRow
from airflow_nova.errors import (
    ConfigError,
    ForbiddenError,
    NotFoundError,
    NovaError,
    RateLimitError,
    UnavailableError,
)
from airflow_nova.resources.connection_rules import CONNECTION_NAME
from airflow_nova.resources.connection_views import BreakGlassEvent, BreakGlassNotice, BreakGlassRead
from airflow_nova.resources.group_name import is_group_name

_ACTION = "connection.break-glass"
_SHORTEST_REASON, _LONGEST_REASON = 20, 1000
_LONGEST_NAME = 100
_LOGGED_EVENTS = 200
_READ_LIMIT = RateLimit(
    _ACTION, 5, timedelta(minutes=10), "more than five break-glass reads in ten minutes; try later"
)
_OUTCOMES: dict[type[NovaError], str] = {RateLimitError: "refused:rate", NotFoundError: "not-found"}


@dataclass
class _Attempt:
    audit: Audit
    caller: Caller
    group: str
    name: str
    reason: str

    def __post_init__(self) -> None:
        self.reason = self.reason.strip().encode(errors="replace").decode()

    def record(self, outcome: str) -> None:
        self.audit.record(
            self.caller,
            _ACTION,
            self.name[:_LONGEST_NAME],
            outcome,
            admin=self.caller.display_name,
            group=self.group[:_LONGEST_NAME],
            reason=self.reason[:_LONGEST_REASON],
        )

    def fail(self, outcome: str, error: NovaError) -> NoReturn:
        self.record(outcome)
        raise error

    def require_admin(self) -> None:
        if not self.caller.is_admin:
            self.fail("refused:not-admin", ForbiddenError("only administrators may break the glass"))


class BreakGlass:
    def __init__(self, store: Store, audit: Audit, secrets: Secrets) -> None:
        self._store = store
        self._audit = audit
        self._secrets = secrets

    def read(self, caller: Caller, group: str, name: str, reason: str) -> BreakGlassRead:
        """The fields leave only once the group's notice and the audit line are both written."""
        attempt = _Attempt(self._audit, caller, group, name, reason)
        attempt.require_admin()
        if not _SHORTEST_REASON <= len(attempt.reason) <= _LONGEST_REASON:
            rule = f"give a reason of at least {_SHORTEST_REASON} characters, and at most {_LONGEST_REASON:,}"
            attempt.fail("refused:reason", ConfigError(rule))
        if not (is_group_name(group) and CONNECTION_NAME.fullmatch(name)):
            attempt.fail("refused:request", NotFoundError("no such connection"))
        try:
            with self._store.read() as session:
                row = find_connection(session, "group", group, name)
            sealed = row.secret if row else b""
            fields = self._secrets.unseal(sealed)
        except NovaError as error:
            attempt.fail("unavailable", error)
        try:
            notice = self._leave_notice(attempt, sealed)
        except NovaError as error:
            attempt.fail(_OUTCOMES.get(type(error), "notice-failed"), error)
        attempt.record("read")
        return BreakGlassRead(fields=fields, read_at=notice.at)

    def refuse(self, caller: Caller, name: str, reason: str) -> NoReturn:
        """For a personal or managed connection."""
        attempt = _Attempt(self._audit, caller, "", name, reason)
        attempt.require_admin()
        attempt.fail("refused:scope", ForbiddenError("break-glass covers group connections only"))

    def log(self, caller: Caller) -> list[BreakGlassEvent]:
        caller.require_admin("read the break-glass log")
        newest = select(AuditRow).filter_by(action=_ACTION).order_by(AuditRow.id.desc()).limit(_LOGGED_EVENTS)
        with self._store.read() as session:
            return [
                BreakGlassEvent(
                    at=row.at,
                    admin=row.detail["admin"],
                    owner_group=row.detail["group"],
                    connection=row.subject,
                    reason=row.detail["reason"],
                    outcome=row.outcome,
                )
                for row in session.scalars(newest)
            ]

    def _leave_notice(self, attempt: _Attempt, sealed: bytes) -> BreakGlassNotice:
        with self._store.write() as session:
            _READ_LIMIT.take(session, attempt.caller)
            row = find_connection(session, "group", attempt.group, attempt.name)
            if row is None:
                raise NotFoundError("no such connection")
            if row.secret != sealed:
                raise UnavailableError("the secret was rotated at this moment; read it again")
            notice = BreakGlassNotice(by=attempt.caller.display_name, at=now(), reason=attempt.reason)
            row.break_glass = notice.model_dump(mode="json")
        return notice
