"""Posts the events that wait in the store, each at least once."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Protocol

from sqlalchemy import delete, func, select, update

from airflow_nova.control import stats
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables.runs import DeliveryRow
from airflow_nova.errors import NovaError, UnavailableError
from airflow_nova.providers.webhook import Post

log = logging.getLogger(__name__)
_MOST_LANES = 100
_LONGEST_PAUSE_SECONDS = 300
_LONGEST_RETRY_AFTER_SECONDS = 3600
# Longer than any post takes. If the server dies during one, the event is due again after this.
_CLAIM = timedelta(seconds=20)


class Channel(Protocol):
    """One kind of event. It puts `DeliveryRow`s of its name in the transaction that makes them true."""

    name: str
    most_attempts: int | None

    def post(self, delivery: DeliveryRow) -> Post | None:
        """None if the event is no longer wanted. An error counts as a failed attempt."""

    def is_refusal(self, status: int) -> bool:
        """Whether sending the event again cannot help."""


class Outbox:
    """Each receiver has a lane of its own, so that a slow one holds up no other."""

    def __init__(self, store: Store, channels: Iterable[Channel]) -> None:
        self._store = store
        self._channels = {channel.name: channel for channel in channels}
        self._lanes: dict[str, threading.Thread] = {}

    def deliver(self) -> list[threading.Thread]:
        """Starts a lane for each receiver that has events due, and returns those without waiting."""
        self._lanes = {receiver: lane for receiver, lane in self._lanes.items() if lane.is_alive()}
        waiting = (
            select(DeliveryRow.receiver)
            .where(DeliveryRow.due_at <= now(), DeliveryRow.channel.in_(self._channels))
            .where(DeliveryRow.receiver.not_in(self._lanes))
            .group_by(DeliveryRow.receiver)
            .order_by(func.min(DeliveryRow.attempts), func.min(DeliveryRow.due_at))
            .limit(_MOST_LANES - len(self._lanes))
        )
        with self._store.read() as session:
            receivers = session.scalars(waiting).all()
        for receiver in receivers:
            self._lanes[receiver] = threading.Thread(target=self._drain, args=(receiver,), daemon=True)
            self._lanes[receiver].start()
        return [self._lanes[receiver] for receiver in receivers]

    def _drain(self, receiver: str) -> None:
        with suppress(
            UnavailableError
        ):  # What it had claimed is due again, and `deliver` reports the outage.
            while (delivery := self._claim(receiver)) and self._attempt(delivery):
                pass

    def _claim(self, receiver: str) -> DeliveryRow | None:
        """One that has failed goes to the back, where it cannot hold up the others."""
        due = select(DeliveryRow).filter_by(receiver=receiver).where(DeliveryRow.due_at <= now())
        with self._store.write() as session:
            if delivery := session.scalar(due.order_by(DeliveryRow.attempts, DeliveryRow.number).limit(1)):
                delivery.attempts += 1
                delivery.due_at = now() + _CLAIM
        return delivery

    def _attempt(self, delivery: DeliveryRow) -> bool:
        """Whether the receiver is ready for another."""
        channel = self._channels[delivery.channel]
        try:
            post = channel.post(delivery)
            reply = post and post.send()
        except Exception as error:
            # Only Nova's own messages are known to hold no address or header.
            self._postpone(delivery, str(error) if isinstance(error, NovaError) else type(error).__name__, 0)
            return False
        if reply and not 200 <= reply.status < 300:
            if not channel.is_refusal(reply.status):
                self._postpone(delivery, f"status {reply.status}", reply.retry_after_seconds)
                return False
            log.error("%s was refused with status %d, and is given up", _name(delivery), reply.status)
            stats.count("deliveries", channel=delivery.channel, outcome="given_up")
        elif reply:
            stats.count("deliveries", channel=delivery.channel, outcome="sent")
        self._remove(delivery)
        return True

    def _postpone(self, delivery: DeliveryRow, problem: str, retry_after: float) -> None:
        most = self._channels[delivery.channel].most_attempts
        if most is not None and delivery.attempts >= most:
            log.error("%s failed %d times (%s), and is given up", _name(delivery), most, problem)
            stats.count("deliveries", channel=delivery.channel, outcome="given_up")
            self._remove(delivery)
            return
        retry_after = min(retry_after, _LONGEST_RETRY_AFTER_SECONDS)
        pause = max(min(2**delivery.attempts, _LONGEST_PAUSE_SECONDS), retry_after)
        log.warning("%s failed (%s); next try in %d s", _name(delivery), problem, pause)
        stats.count("deliveries", channel=delivery.channel, outcome="postponed")
        waiting = update(DeliveryRow).filter_by(receiver=delivery.receiver)
        with self._store.write() as session:
            session.execute(
                waiting.filter_by(number=delivery.number).values(due_at=now() + timedelta(0, pause))
            )
            if retry_after > 0:
                ready_at = now() + timedelta(0, retry_after)
                session.execute(waiting.where(DeliveryRow.due_at < ready_at).values(due_at=ready_at))

    def _remove(self, delivery: DeliveryRow) -> None:
        with self._store.write() as session:
            session.execute(delete(DeliveryRow).filter_by(number=delivery.number))


def _name(delivery: DeliveryRow) -> str:
    return f"The delivery {delivery.id} to {delivery.channel} {delivery.receiver}"
