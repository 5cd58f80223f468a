"""Nova's metrics. As with logging, they go nowhere until the process names a backend."""

from __future__ import annotations

from typing import Protocol

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.store.tables import AttemptRow
from airflow_nova.resources.results import TaskResult


class Backend(Protocol):
    def count(self, name: str, amount: int, labels: dict[str, str]) -> None: ...

    def gauge(self, name: str, value: float, labels: dict[str, str]) -> None: ...


_backend: Backend | None = None


def send_to(backend: Backend | None) -> None:
    global _backend
    _backend = backend


def is_enabled() -> bool:
    return _backend is not None


def count(name: str, amount: int = 1, **labels: str) -> None:
    if _backend is not None:
        _backend.count(name, amount, labels)


def gauge(name: str, value: float, **labels: str) -> None:
    if _backend is not None:
        _backend.gauge(name, value, labels)


def count_landed(session: Session, attempt: AttemptRow, pipeline: str, result: TaskResult) -> None:
    """Call before the result is stored. It includes what earlier attempts landed, which counts only once."""
    if _backend is None or attempt.result is not None:
        return
    attempts = select(AttemptRow).filter_by(run=attempt.run, task=attempt.task, version=attempt.version)
    earlier = session.scalars(attempts.order_by(AttemptRow.number.desc()))
    last = next((each.result for each in earlier if each.result), None)
    counted = {each.table: each for each in (TaskResult.model_validate(last).kept_on_retry if last else ())}
    for measure in ("rows", "bytes"):
        news = (
            getattr(each, measure) - getattr(counted.get(each.table), measure, 0) for each in result.landed
        )
        if (amount := sum(news)) > 0:
            count(measure, amount, pipeline=pipeline)
