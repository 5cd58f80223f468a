"""Table upkeep on request. On a schedule, it is a pipeline's `optimize` task."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import RateLimitError
from airflow_nova.governance.access import Access
from airflow_nova.resources.names import TableName
from airflow_nova.resources.results import TaskResult
from airflow_nova.runtime.upkeep import upkeep_job
from airflow_nova.settings import Settings

_LIMITS = Limits(seconds=3600, memory_bytes=4 * 2**30)


@dataclass
class Upkeep:
    settings: Settings
    audit: Audit
    workers: Workers
    _slots: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(2))

    def optimize(self, caller: Caller, tables: list[str]) -> TaskResult:
        with self.audit.attempt(caller, "table.optimize", " ".join(tables)[:1000]):
            access = Access.current(self.settings, caller.identity)
            for pattern in tables:
                access.require("manage", TableName.parse_pattern(pattern).catalog)
            if not self._slots.acquire(blocking=False):
                raise RateLimitError(
                    "two optimize requests are running already; try again when one has ended"
                )
            try:
                [result] = self.workers.gather(_LIMITS, upkeep_job, tables, self.settings, caller.identity)
            finally:
                self._slots.release()
        return result
