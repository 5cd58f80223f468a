"""Limits on how often one person does something. They live in the store, so restarts keep them."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import RateSlotRow
from airflow_nova.errors import RateLimitError


class RateLimit(NamedTuple):
    action: str
    most: int
    window: timedelta
    refusal: str

    def take(self, session: Session, caller: Caller) -> None:
        """The slot is used only if the session commits."""
        mine = (RateSlotRow.sub == caller.sub, RateSlotRow.action == self.action)
        session.execute(delete(RateSlotRow).where(*mine, RateSlotRow.expires_at <= now()))
        if session.scalars(select(func.count()).where(*mine)).one() >= self.most:
            raise RateLimitError(self.refusal)
        session.add(RateSlotRow(sub=caller.sub, action=self.action, expires_at=now() + self.window))
