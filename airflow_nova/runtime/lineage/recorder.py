"""Gathers the steps of one task or one query."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from airflow_nova.resources.lineage import STEPS, Dataset, Input, Read, Step, Write
from airflow_nova.resources.names import TableName

log = logging.getLogger(__name__)
_MOST_BYTES = 4 * 2**20


class Recorder:
    def __init__(self, keeps_reads: bool = True) -> None:
        self.keeps_reads = keeps_reads
        self.steps: list[Step] = []
        self._read: set[Dataset] = set()
        self.fetched: list[TableName] = []
        """The tables that queries have read, in order and with repeats."""

    @contextmanager
    def recording(self, trace: Callable[[], list[Step]]) -> Iterator[None]:
        """Traces first, while the tables are as the work finds them. Keeps the steps if the work succeeds."""
        try:
            steps = trace()
        except Exception:
            log.exception("Lineage could not be traced, and is left out")
            steps = []
        yield
        for step in steps:
            self._add(step)

    def take(self) -> list[Step]:
        """The steps since the last call."""
        steps, self.steps, self._read = self.steps, [], set()
        if steps and _is_too_large(steps):
            log.warning(
                "Lineage is over %d bytes: columns are left out, then the earliest steps", _MOST_BYTES
            )
            steps = [_without_columns(step) if isinstance(step, Write) else step for step in steps]
            while _is_too_large(steps):
                steps = steps[len(steps) // 10 + 1 :]
        return steps

    def _add(self, step: Step) -> None:
        if isinstance(step, Read):
            catalog, _, schema = step.dataset.namespace.partition(".")
            self.fetched.append(TableName(catalog, schema, step.dataset.name))
            if step.dataset in self._read:
                return
            self._read.add(step.dataset)
        elif isinstance(step, Write):
            # Rows that a notebook has fetched may be in anything that it writes later.
            unnamed = sorted(self._read - {each.dataset for each in step.inputs})
            step = step.model_copy(update={"inputs": step.inputs + [Input(dataset=each) for each in unnamed]})
        if self.steps[-1:] != [step]:
            self.steps.append(step)


def _is_too_large(steps: list[Step]) -> bool:
    return len(STEPS.dump_json(steps)) > _MOST_BYTES


def _without_columns(write: Write) -> Write:
    return write.model_copy(update={"inputs": [Input(dataset=each.dataset) for each in write.inputs]})
