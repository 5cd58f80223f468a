"""One statement on its way, and how it ended."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.admission import Ticket
from airflow_nova.control.workers import StoppedError
from airflow_nova.errors import CommitUnknownError, NovaError, SqlError, UnavailableError
from airflow_nova.runtime.query_job import Chunk, Summary

_CANCELLED, _ABANDONED = "USER_CANCELED", "ABANDONED_QUERY"
_MOST_MESSAGE = 10_000


def cancelled() -> StoppedError:
    return StoppedError(_CANCELLED, "the statement was cancelled")


def abandoned(minutes: int) -> StoppedError:
    return StoppedError(_ABANDONED, f"the statement was cancelled: nobody asked for it for {minutes} minutes")


class Failure(NamedTuple):
    code: str
    error: NovaError

    @classmethod
    def of(cls, error: NovaError) -> Failure:
        match error:
            case StoppedError():
                return cls(error.code, SqlError(str(error)))
            case CommitUnknownError():
                return cls("COMMIT_UNKNOWN", error)
            case UnavailableError():
                return cls("ENGINE_UNAVAILABLE", error)
        return cls("GENERIC_USER_ERROR", error)

    def of_unknown_write(self) -> Failure:
        advice = "whether its write was committed is unknown, so look at the table before running it again"
        return Failure(self.code, CommitUnknownError(f"{self.error}; {advice}"))

    @property
    def state(self) -> str:
        return "CANCELED" if self.code in (_CANCELLED, _ABANDONED) else "FAILED"

    @property
    def message(self) -> str:
        # An engine may quote a value of any length, or half a character.
        return str(self.error)[:_MOST_MESSAGE].encode(errors="replace").decode()


@dataclass
class Execution:
    id: str
    caller: Caller
    sql: str
    source: str
    most_rows: int
    ticket: Ticket
    is_held: bool = False
    """Whether the store has had a statement for it, which cancelling deletes."""
    started_at: datetime | None = None
    sight: str = ""
    """The digest of what policies hid from the caller when it started."""
    row_count: int = 0
    byte_count: int = 0
    ended: Future[Summary | Failure] = field(default_factory=Future)
    """Resolved once the log has the outcome."""


class Receiver(Protocol):
    """Where a statement's progress goes. A session is the transaction that also writes the log."""

    def submitted(self, session: Session, execution: Execution) -> None:
        """May refuse it."""

    def started(self, execution: Execution) -> None: ...

    def received(self, execution: Execution, chunk: Chunk) -> None:
        """`execution.row_count` includes the chunk."""

    def ended(self, session: Session, execution: Execution, outcome: Summary | Failure) -> None: ...
