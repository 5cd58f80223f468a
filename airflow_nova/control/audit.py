"""Who did what. A line never holds a statement, a parameter's value or a secret."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import select

from airflow_nova.control.caller import Caller
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AuditRow
from airflow_nova.resources.accounts import AuditEvent, AuditPage, AuditQuery

_MAX_SUBJECT_LENGTH = 512


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, caller: Caller, action: str, subject: str, outcome: str = "ok", **detail: Any) -> None:
        # A refused request is recorded too, and its text may be of any length, or not valid Unicode.
        line = json.dumps([subject[:_MAX_SUBJECT_LENGTH], detail], ensure_ascii=False)
        subject, detail = json.loads(line.encode(errors="replace"))
        with self._store.write() as session:
            session.add(
                AuditRow(actor=caller.user, action=action, subject=subject, outcome=outcome, detail=detail)
            )

    @contextmanager
    def attempt(self, caller: Caller, action: str, subject: str, **detail: Any) -> Iterator[dict[str, Any]]:
        """One line, whether the block succeeds or is refused. The block may add to the detail."""
        try:
            yield detail
        except Exception as error:
            # The kind of refusal and not its message, which may quote what the caller sent.
            reason = type(error).__name__.removesuffix("Error")
            self.record(caller, action, subject, f"refused:{reason}", **detail)
            raise
        self.record(caller, action, subject, **detail)

    def search(self, caller: Caller, query: AuditQuery) -> AuditPage:
        caller.require_admin("read the audit log")
        lines = select(AuditRow).filter_by(
            **query.model_dump(include={"actor", "subject"}, exclude_none=True)
        )
        for column, wanted, separator in (
            (AuditRow.action, query.action, "."),
            (AuditRow.outcome, query.outcome, ":"),
        ):
            if wanted is not None:
                lines = lines.where(
                    (column == wanted) | column.startswith(wanted + separator, autoescape=True)
                )
        if query.since:
            lines = lines.where(AuditRow.at >= query.since)
        if query.until:
            lines = lines.where(AuditRow.at < query.until)
        if query.cursor:
            lines = lines.where(AuditRow.id < int(query.cursor))
        with self._store.read() as session:
            rows = session.scalars(lines.order_by(AuditRow.id.desc()).limit(query.limit + 1)).all()
        events = [AuditEvent.model_validate(row, from_attributes=True) for row in rows[: query.limit]]
        return AuditPage(events=events, next_cursor=str(events[-1].id) if len(rows) > query.limit else None)
