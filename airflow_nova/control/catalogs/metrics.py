"""The catalogs' totals. A request never waits for them: one thread reads them in the background."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import Gateway
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.store import Store, now
from airflow_nova.errors import ForbiddenError, NovaError
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.resources.catalog import Catalog
from airflow_nova.runtime.catalog_contents import Totals, measure

log = logging.getLogger(__name__)
# After that the rounds stop, so that they do not keep a worker alive on an idle server.
_WANTED_SECONDS = 3600
_REFRESHES = RateLimit(
    "catalog.refresh", 1, timedelta(minutes=1), "the numbers were refreshed less than a minute ago"
)
_EVERYONE = "*"


class Reading(NamedTuple):
    totals: Totals = Totals()
    read_at: datetime | None = None
    error: str | None = None

    @property
    def pending(self) -> bool:
        return self.read_at is None and self.error is None


class Metrics:
    def __init__(self, gateway: Gateway, store: Store, audit: Audit, period_seconds: int) -> None:
        self._gateway = gateway
        self._store = store
        self._audit = audit
        self._period = max(period_seconds, 1)
        self._changed = threading.Condition()
        self._readings: dict[str, Reading] = {}
        self._due_at: dict[str, float] = {}
        self._asked_at = 0.0
        self._is_scanning = False

    def last(self, caller: Caller) -> list[tuple[Catalog, Reading]]:
        catalogs = self._gateway.visible(caller)
        if not catalogs:
            raise ForbiddenError("no catalog is open to you; ask a catalog's owner for a grant")
        with self._changed:
            self._follow({one.name: self._due_at.get(one.name, 0.0) for one in catalogs})
            readings = [self._readings.get(one.name, Reading()) for one in catalogs]
        # A table's size would tell how many rows a policy hides.
        sight = Sight.of(self._gateway.settings, Subject.of(caller.identity))
        shown = (each._replace(totals=each.totals.without(sight.reaches)) for each in readings)
        return list(zip(catalogs, readings if sight.is_unbound else shown, strict=True))

    def refresh(self, caller: Caller) -> None:
        with self._audit.attempt(caller, "catalog.refresh", _EVERYONE), self._store.write() as session:
            caller.require_admin("refresh the catalogs' numbers")
            _REFRESHES.take(session, replace(caller, sub=_EVERYONE))
        with self._changed:
            self._follow({one.name: 0.0 for one in self._gateway.visible(caller)})

    def forget(self, catalog: str) -> None:
        with self._changed:
            self._readings.pop(catalog, None)
            self._due_at.pop(catalog, None)

    def _follow(self, due_at: dict[str, float]) -> None:
        self._due_at |= due_at
        self._asked_at = time.monotonic()
        self._changed.notify()
        if not self._is_scanning:
            threading.Thread(target=self._scan_while_wanted, daemon=True).start()
            self._is_scanning = True

    def _scan_while_wanted(self) -> None:
        while catalog := self._next_due():
            reading = self._read(catalog)
            with self._changed:
                if catalog in self._due_at:
                    self._readings[catalog] = reading

    def _next_due(self) -> str | None:
        with self._changed:
            while self._due_at and (moment := time.monotonic()) < self._asked_at + _WANTED_SECONDS:
                catalog, due_at = min(self._due_at.items(), key=lambda item: item[1])
                if due_at <= moment:
                    self._due_at[catalog] = moment + self._period
                    return catalog
                self._changed.wait(min(due_at - moment, _WANTED_SECONDS))
            self._is_scanning = False
            return None

    def _read(self, catalog: str) -> Reading:
        try:
            return Reading(self._gateway.call(measure, catalog), now())
        except NovaError as error:
            message = str(error)
        except Exception:
            log.exception("The catalog %s could not be measured", catalog)
            message = "the catalog could not be measured; the server's log has the cause"
        return self._readings.get(catalog, Reading())._replace(error=message)
