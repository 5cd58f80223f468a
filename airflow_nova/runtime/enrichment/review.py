"""People's word on facts. Runs in one of the server's workers."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NamedTuple, cast
from uuid import uuid4

from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.governance.access import Identity
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TableResult
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.runtime.port import TaskPort


class Confirmed(NamedTuple):
    record: str
    fact: str
    value: str | None


class _Unwatched:
    """As much of a port as a load into the lake uses."""

    def progress(self, table: str, rows: int, estimated_rows: int | None) -> None:
        """The request waits for the end."""

    def table_done(self, result: TableResult) -> None:
        """The result is returned."""


def confirm(
    task: RecipeTask,
    source: str,
    facts: Sequence[Confirmed],
    settings: Settings,
    identity: Identity,
    author: str,
) -> None:
    """All in one commit. The table's policies hold for these rows as for the model's."""
    import pyarrow as pa

    from airflow_nova.resources.run import Run
    from airflow_nova.runtime.context import TaskContext
    from airflow_nova.runtime.enrichment.answers import SCHEMA, Answer, as_batch
    from airflow_nova.runtime.ingest.scratch import Scratch
    from airflow_nova.runtime.recipe.keeping import open_whole, place_of
    from airflow_nova.runtime.recipe.writing import Output, Table

    name, origin, now = task.kept_table(source, "facts"), task.origin_of(source), datetime.now(UTC)
    context = TaskContext(
        settings, Run("review", now), cast("TaskPort", _Unwatched()), {}, uuid4().hex, identity
    )
    keys = pa.table({"record": list({fact.record for fact in facts})})
    held = open_whole(context, task.project, name).rows(pa.schema(list(SCHEMA)[:2]), keys=keys)
    known = {row["record"] for batch in held for row in batch.to_pylist() if row["origin"] == origin}
    if unknown := next((fact.record for fact in facts if fact.record not in known), None):
        raise NotFoundError(
            f"{source} has no facts about the record {unknown[:80]!r}; list them with query_facts"
        )
    if len({fact[:2] for fact in facts}) < len(facts):
        raise ConfigError("facts: one fact of one record is given twice; keep one")
    answers = [
        Answer(origin, each.record, each.fact, now, each.value, 1, confirmed_by=author) for each in facts
    ]
    with Scratch(settings.scratch_dir) as scratch:
        table = Table(place_of(name), name.table, "append", {}, [])
        Output(table, [], scratch.spool(SCHEMA, [as_batch(answers)])).load(task.project, context)
