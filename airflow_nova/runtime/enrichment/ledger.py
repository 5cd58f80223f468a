"""Asks what has not been answered, and loses no answer.

Each goes to a journal on disk as it arrives, and the journal to the lake now and then. The next run commits
what a killed one left there.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import islice

import msgspec
from filelock import FileLock

from airflow_nova.errors import DataError
from airflow_nova.providers.model import require_model
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.recipe.task import Kept
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.enrichment.answers import SCHEMA, Answer, Answers, as_batch, stored_answers
from airflow_nova.runtime.enrichment.asking import Asker, Record
from airflow_nova.runtime.ingest.choices import last_of_each_key
from airflow_nova.runtime.ingest.scratch import Spool
from airflow_nova.runtime.recipe.keeping import Held, Keeper

CALLS_AT_ONCE = 4
_GROUP = 16
_COMMIT_SECONDS = 60
_FAILURES_TO_GIVE_UP = 10


class Ledger:
    def __init__(self, keeper: Keeper, what: Kept, asker: Asker, filled: Collection[str]) -> None:
        """`filled` are the source's columns that the answers go to."""
        self._keeper, self._asker = keeper, asker
        task, settings = keeper.writer.task, asker.settings
        self._name = task.kept_table(keeper.name, what)
        self._of_main = task.model_copy(update={"sandbox": None}).kept_table(keeper.name, what)
        held = dict.fromkeys(("value", "confidence", "problem", "digest"), Held([*filled, *asker.key]))
        self._table = keeper.table(self._name, "append", SCHEMA, held | {"record": Held(asker.key)})
        self._journal = settings.home / "journals" / digest_of(f"{self._name} {asker.origin}".encode())[:32]
        self._adding = threading.Lock()
        self._asked = self._failed = self._waiting = 0
        self.answers = Answers(settings.model_name)

    def bring_up_to_date(self, rows: Spool, cap: int) -> TableResult:
        if repeats := rows.rows - int(last_of_each_key(rows, self._asker.key).sum()):
            key = ", ".join(self._asker.key)
            raise DataError(f"{repeats:,} rows repeat another's key ({key}); give a `key` that is unique")
        self._journal.parent.mkdir(mode=0o700, exist_ok=True, parents=True)
        with FileLock(self._journal.with_suffix(".lock")):
            is_new = self._keeper.open(self._name).schema is None
            self._result = self._keeper.leave(self._table)
            self._commit(even_if_empty=is_new)
            for table in {self._name, self._of_main}:
                stored = stored_answers(self._keeper.open(table), self._asker.origin)
                self.answers.add(stored, is_own=table == self._name)
            try:
                self._ask_all(self._open_questions(rows, cap))
            finally:
                self._commit()
        notes = {
            f"the model was asked about {self._asked:,} of {rows.rows:,}": self._asked,
            f"{self._failed:,} got no usable answer; see the column `problem`": self._failed,
            f"{self._waiting:,} wait for a later run, as `maxPerRun` is {cap:,}": self._waiting,
        }
        return self._result.model_copy(update={"notes": [note for note, count in notes.items() if count]})

    def _open_questions(self, rows: Spool, cap: int) -> Iterator[tuple[Record, list[str]]]:
        answers, taken = self.answers, 0
        for record in (record for batch in rows.batches() for record in self._asker.records(batch)):
            names = []
            for name, digest in record.digests.items():
                if (record.key, name) in answers.confirmed:
                    continue
                latest = answers.latest.get((record.key, name))
                if (known := answers.by_digest.get(digest)) is None:
                    names.append(name)
                elif latest is None or latest.digest != digest:
                    # The record or the question is again what it once was.
                    self._add([msgspec.structs.replace(known, made_at=datetime.now(UTC))])
            if names and taken < cap:
                taken += 1
                yield record, names
            elif names:
                self._waiting += 1

    def _ask_all(self, questions: Iterator[tuple[Record, list[str]]]) -> None:
        committed_at = time.monotonic()
        with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
            while group := list(islice(questions, _GROUP)):
                require_model(self._asker.settings)
                problems = list(filter(None, pool.map(self._ask, *zip(*group, strict=True))))
                self._asked, self._failed = self._asked + len(group), self._failed + len(problems)
                if self._failed == self._asked >= _FAILURES_TO_GIVE_UP:
                    raise DataError(
                        f"the model gave no usable answer for any of {self._asked} records; see the column "
                        f"`problem` of {self._name}, and try another model"
                    )
                if time.monotonic() - committed_at > _COMMIT_SECONDS:
                    self._commit()
                    committed_at = time.monotonic()

    def _ask(self, record: Record, names: list[str]) -> str | None:
        answers = self._asker.ask(record, names)
        self._add(answers)
        return answers[0].problem

    def _add(self, answers: Sequence[Answer]) -> None:
        with self._adding, self._journal.open("ab") as journal:
            journal.write(msgspec.json.encode(answers) + b"\n")
            self.answers.add(answers)

    def _commit(self, *, even_if_empty: bool = False) -> None:
        """Under an id of its content, so a kill before the journal is removed repeats nothing."""
        content = self._journal.read_bytes() if self._journal.exists() else b""
        # A line without its end was cut short by a kill.
        lines = content.split(b"\n")[:-1]
        if lines or even_if_empty:
            answers = [each for line in lines for each in msgspec.json.decode(line, type=list[Answer])]
            rows = self._keeper.scratch.spool(SCHEMA, [as_batch(answers)])
            self._result = self._keeper.write(self._table, rows, digest_of(content)).after(self._result)
        self._journal.unlink(missing_ok=True)
