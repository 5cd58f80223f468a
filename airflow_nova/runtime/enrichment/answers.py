"""What the model and people have said about records. Rows are only ever added, so nothing is overwritten."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import msgspec
import pyarrow as pa

from airflow_nova.providers.sink import SinkTable


class Answer(msgspec.Struct, frozen=True, gc=False):
    origin: str
    record: str
    name: str
    """Of the fact or element."""
    made_at: datetime
    value: str | None = None
    confidence: float | None = None
    problem: str | None = None
    """Why there is no value, if the model gave no usable answer."""
    digest: str | None = None
    """Of the question and the record's inputs."""
    model: str | None = None
    confirmed_by: str | None = None


_TYPES = {"made_at": pa.timestamp("us", "UTC"), "confidence": pa.float64()}
SCHEMA = pa.schema((name, _TYPES.get(name, pa.string())) for name in Answer.__struct_fields__)


def as_batch(answers: Sequence[Answer]) -> pa.RecordBatch:
    return pa.RecordBatch.from_pylist(list(map(msgspec.structs.asdict, answers)), SCHEMA)


def stored_answers(table: SinkTable, origin: str) -> Iterator[Answer]:
    rows = (row for batch in table.rows(SCHEMA) for row in batch.to_pylist())
    return (Answer(**row) for row in rows if row["origin"] == origin)


class Answers:
    """A question that one model failed on is open again for another."""

    def __init__(self, model: str) -> None:
        self._model = model
        self.by_digest: dict[str, Answer] = {}
        self.latest: dict[tuple[str, str], Answer] = {}
        self.confirmed: dict[tuple[str, str], Answer] = {}

    def add(self, answers: Iterable[Answer], *, is_own: bool = True) -> None:
        """Those of another table only spare the model its work."""
        for answer in answers:
            if answer.digest and (answer.problem is None or answer.model == self._model):
                known = self.by_digest.get(answer.digest)
                self.by_digest[answer.digest] = known if known and answer.problem else answer
            if answer.confirmed_by or is_own:
                kept, key = (
                    self.confirmed if answer.confirmed_by else self.latest,
                    (answer.record, answer.name),
                )
                if key not in kept or kept[key].made_at <= answer.made_at:
                    kept[key] = answer
