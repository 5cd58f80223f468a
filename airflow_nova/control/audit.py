"""Who did what. A line never holds a statement, a parameter's value or a secret."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow_nova.control.caller import Caller
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import AuditRow


class Audit:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, caller: Caller, action: str, subject: str, outcome: str = "ok", **detail: Any) -> None:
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
