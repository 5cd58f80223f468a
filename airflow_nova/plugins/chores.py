"""What an API server does by itself, again and again."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from functools import partial

from airflow_nova.control.replicas import BEAT_SECONDS
from airflow_nova.control.services import Services
from airflow_nova.errors import UnavailableError
from airflow_nova.plugins.local_admin import renew_token

log = logging.getLogger(__name__)
_RECONCILE_SECONDS = 2
_RUNS_SECONDS = 1
_SWEEP_SECONDS = 10
_TOKEN_SECONDS = 30
_MINUTE = 60
_SELDOM_SECONDS = 600
_Chores = list[tuple[Callable[[], object], float]]


def _of_each_server(services: Services) -> _Chores:
    return [
        (services.replicas.beat, BEAT_SECONDS),
        (partial(renew_token, services.settings), _TOKEN_SECONDS),
        (services.queries.tidy, _TOKEN_SECONDS),
        (services.queries.statements.stop_cancelled, _RUNS_SECONDS),
    ]


def _of_the_leader(services: Services) -> _Chores:
    return [
        (services.watched.sync, services.watched.interval_seconds),
        (services.publisher.reconcile, _RECONCILE_SECONDS),
        (services.policies.reconcile, _RECONCILE_SECONDS),
        (services.outbox.deliver, _RUNS_SECONDS),
        (services.runs.watch, _RUNS_SECONDS),
        (services.runs.tracker.sweep, _SWEEP_SECONDS),
        (services.connections.secrets.sweep, _SWEEP_SECONDS),
        (services.retention.remove_old, _MINUTE),
        (services.gauges.report, _SWEEP_SECONDS),
        (services.gauges.report_stream_lag, _MINUTE),
        (services.lineage.tidy, _SELDOM_SECONDS),
        (services.slot_chores.release_deleted, _RECONCILE_SECONDS),
        (services.slot_chores.report_lag, _SELDOM_SECONDS),
    ]


class Chores:
    """Each has a thread, so that one which waits for a system holds up neither another nor a request."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._stopped = threading.Event()

    def start(self) -> None:
        for chores, needs_lead in ((_of_each_server, False), (_of_the_leader, True)):
            for chore, seconds in chores(self._services):
                threading.Thread(target=self._repeat, args=(chore, seconds, needs_lead), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        try:
            self._services.replicas.leave()
        except UnavailableError as error:
            log.warning(
                "The other servers will have to notice by themselves that this one stopped: %s", error
            )

    def _repeat(self, chore: Callable[[], object], seconds: float, needs_lead: bool) -> None:
        name, outage = getattr(chore, "func", chore).__qualname__, ""
        while not self._stopped.wait(seconds):
            if needs_lead and not self._services.replicas.is_leader:
                continue
            try:
                chore()
                outage = ""
            except UnavailableError as error:
                if outage != str(error):
                    log.warning("%s will be tried again: %s", name, error)
                outage = str(error)
            except Exception:
                log.exception("%s failed and will be tried again", name)
