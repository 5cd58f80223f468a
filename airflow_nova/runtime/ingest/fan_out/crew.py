"""One task's place among those of a fan-out, and the sharing of a table's ranges between them."""

from __future__ import annotations

import logging
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from cryptography.fernet import Fernet, InvalidToken

from airflow_nova.errors import NovaError, UnavailableError
from airflow_nova.providers.objects import open_lake_objects
from airflow_nova.providers.sink import SharedTarget
from airflow_nova.runtime.ingest.fan_out.board import Board, Posting, Tally
from airflow_nova.runtime.ingest.fan_out.port import CrewPort
from airflow_nova.runtime.ingest.job import Job
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
TABLES = "tables"
"""The name of the posting whose units are whole tables. All others have one table's ranges."""
IDLE_SECONDS = 0.3
LOOK_SECONDS = 2.0


class Dismissed(BaseException):
    """The attempt that this helper worked for is over. That is no table's failure, so it passes them by."""


def new_name() -> str:
    return uuid.uuid4().hex[:16]


class Crew:
    def __init__(self, port: CrewPort, settings: Settings, pool: WorkerPool) -> None:
        self._port, self._pool = port, pool
        roster = port.roster()
        if roster.lead is None:
            raise Dismissed
        self.me, self.lead, self.load_id = port.attempt_id, roster.lead, roster.load_id
        self.board = Board(open_lake_objects(settings, "_fan_outs"), roster.board, Fernet(roster.key))
        self.watcher: Callable[[int], None] = lambda rows: None
        """Hears now and then how many rows of this task's own table have been read."""
        self._refused: set[str] = set()
        self._due: dict[str, float] = {}

    def tick(self, rows: int = 0) -> None:
        """Cheap enough to call for every batch."""
        if self._is_due("tick"):
            self.confirm()
            self.watcher(rows)

    def confirm(self) -> None:
        """Raises Dismissed in a helper whose load has stopped. Airflow stops the load's own task."""
        if self.me != self.lead:
            with suppress(NovaError):
                if self._port.roster().lead == self.lead:
                    return
            raise Dismissed

    def run(self, job: Job, progress: Callable[[int], None]) -> tuple[list[Any], int]:
        """`WorkerPool.run`, together with every task that has nothing else to do."""
        posting = Posting(self.board, self.lead, self.me, new_name())
        tally = Tally(waiting=[])

        def show(own_rows: int) -> None:
            nonlocal tally
            if self._is_due("tally"):
                tally = posting.tally()
            shares = (each for each in tally.shares.values() if each.status != "released")
            others = (each.rows for each in shares if each.worker != self.me or each.status == "done")
            progress(own_rows + sum(others))

        try:
            posting.post(job, len(job.parts))
            while (tally := posting.tally()).status == "open" and (tally.waiting or tally.having("working")):
                if tally.waiting:
                    self._stage(posting, job, show)
                    continue
                self.release_dead(posting, tally)
                show(0)
                time.sleep(IDLE_SECONDS)
            for name in tally.having("released"):
                _target(job).share(name).discard()
            return _collected(posting, tally, job)
        finally:
            _clear(posting)

    def help_with_ranges(self) -> bool:
        """False if no table has any to spare."""
        for posting in self.board.postings():
            if posting.lead != self.lead or posting.name in {TABLES, *self._refused}:
                continue
            if (tally := posting.tally()).status == "open" and tally.waiting:
                try:
                    self._stage(posting, posting.work(), lambda rows: self.tick())
                except Exception as error:
                    # The owner does these ranges itself, and reports the fault if it is the table's.
                    self._refused.add(posting.name)
                    reason = error if isinstance(error, UnavailableError) else type(error).__name__
                    log.warning("Gave back the ranges of a table: %s", reason)
                finally:
                    # If this fails, so does the task, and then the owner takes the ranges back.
                    posting.release([self.me])
                return True
        return False

    def release_dead(self, posting: Posting, tally: Tally) -> None:
        """The shares in `tally` whose attempt Airflow no longer runs."""
        if not self._is_due(f"dead {posting.name}"):
            return
        running = self._port.roster().running
        dead = {share.worker for share in tally.having("working").values()}.difference(running)
        if dead:
            log.warning("A task ended before its share was done; the others take it over")
            posting.release(dead)

    def clear_dead(self) -> None:
        """What attempts of this load have left, in any run."""
        if postings := self.board.postings():
            running = self._port.roster().running
            for posting in postings:
                if posting.owner not in running:
                    _clear(posting)

    def _stage(self, posting: Posting, job: Job, progress: Callable[[int], None]) -> None:
        """Writes ranges for as long as there are any, under a prefix of this share's own."""
        name, rows_read = new_name(), 0
        target, units = _target(job).share(name), list[int]()

        def claim() -> int | None:
            if (unit := posting.claim(name, self.me, len(units), rows_read)) is not None:
                units.append(unit)
            return unit

        def count(rows: int) -> None:
            nonlocal rows_read
            rows_read = rows
            progress(rows)

        try:
            pieces, rows = self._pool.run(replace(job, target=target), count, claim)
        except BaseException:
            target.discard()
            raise
        if units and posting.finish(name, rows, (units, pieces)):
            log.info(
                "%s: staged %d of %d ranges, %s rows", job.table, len(units), len(job.parts), f"{rows:,}"
            )
        else:
            target.discard()

    def _is_due(self, what: str) -> bool:
        if time.monotonic() < self._due.get(what, 0):
            return False
        self._due[what] = time.monotonic() + LOOK_SECONDS
        return True


def _target(job: Job) -> SharedTarget:
    return cast(SharedTarget, job.target)


def _collected(posting: Posting, tally: Tally, job: Job) -> tuple[list[Any], int]:
    done = tally.having("done")
    results = [posting.result(name) for name in done] if posting.close("kept") else []
    if sorted(unit for units, _ in results for unit in units) != list(range(len(job.parts))):
        raise UnavailableError(f"{job.table}: the other tasks took this one for dead; run the load again")
    return [piece for _, pieces in results for piece in pieces], sum(share.rows for share in done.values())


def _clear(posting: Posting) -> None:
    """Files that were kept for a commit are the commit's to remove. A failure leaves all to a later try."""
    try:
        if posting.close("abandoned") and posting.name != TABLES:
            with suppress(FileNotFoundError, InvalidToken):
                _target(posting.work()).discard()
        posting.remove()
    except (NovaError, OSError) as error:
        log.warning("Staged files were not removed: %s", error)
