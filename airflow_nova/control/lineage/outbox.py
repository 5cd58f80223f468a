"""Posts the events that wait in the store, each at least once."""

from __future__ import annotations

import logging
import time
from contextlib import suppress

import httpx
from filelock import FileLock, Timeout
from sqlalchemy import select, update

from airflow_nova.control.lineage.events import run_event
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.lineage import LineageRunRow
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_BATCH = 200
_TIMEOUT_SECONDS = 10
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2, 300
# These say that the event itself is at fault, so that sending it again cannot help.
_REFUSALS = (400, 413, 422)


class Outbox:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._url = settings.openlineage_url
        self._store = store
        self._lock = FileLock(settings.home / "openlineage.lock", timeout=0)
        self._pause = _FIRST_PAUSE_SECONDS
        self._resume_at = 0.0

    def deliver(self) -> None:
        if self._url and time.time() >= self._resume_at:
            # Of the server's processes, one posts at a time.
            with suppress(Timeout), self._lock:
                if runs := self._waiting():
                    self._post_all(runs)

    def _waiting(self) -> list[LineageRunRow]:
        """One that has failed goes to the back, where it cannot hold up the others."""
        waiting = select(LineageRunRow).where(LineageRunRow.failed_posts.is_not(None))
        with self._store.read() as session:
            return list(
                session.scalars(
                    waiting.order_by(LineageRunRow.failed_posts, LineageRunRow.number).limit(_BATCH)
                )
            )

    def _post_all(self, runs: list[LineageRunRow]) -> None:
        url = httpx.URL(self._url)
        # httpx logs the URL, so the password travels apart from it.
        auth = (url.username, url.password) if url.userinfo else None
        with httpx.Client(auth=auth, timeout=_TIMEOUT_SECONDS) as client:
            for run in runs:
                problem = _post(client, url.copy_with(username=None, password=None), run)
                failed_posts = LineageRunRow.failed_posts + 1 if problem else None
                with self._store.write() as session:
                    session.execute(
                        update(LineageRunRow).filter_by(id=run.id).values(failed_posts=failed_posts)
                    )
                if problem:
                    log.warning(
                        "Posting to openlineage_url failed (%s); next try in %d s", problem, self._pause
                    )
                    self._resume_at = time.time() + self._pause
                    self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
                    return
                self._pause = _FIRST_PAUSE_SECONDS


def _post(client: httpx.Client, url: httpx.URL, run: LineageRunRow) -> str | None:
    """Why it must be posted again, if it must."""
    try:
        response = client.post(url, json=run_event(run))
    except httpx.HTTPError as error:
        return type(error).__name__
    if response.status_code in _REFUSALS:
        log.error("openlineage_url refused the event of run %s with status %d", run.id, response.status_code)
        return None
    return None if response.is_success else f"status {response.status_code}"
