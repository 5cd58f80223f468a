"""A source's rejected rows, as it gave them, each with the rule and the reason."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

import pyarrow as pa

from airflow_nova.governance.rules.verdicts import Reason
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.recipe.flow import ROW, Column, Origin

REASON = "_nova_reason"
_NOTES = {
    "_nova_run": pa.string(),
    ROW: pa.int64(),
    "_nova_node": pa.string(),
    "_nova_element": pa.string(),
    "_nova_rule": pa.string(),
    REASON: pa.string(),
}


class InvalidSet:
    def __init__(self, source: str, schema: pa.Schema, run_id: str, scratch: Scratch) -> None:
        self._run_id = run_id
        self.columns: dict[str, Column] = {}
        for field in schema:
            name = snake_case(field.name) or "column"
            options = (f"{name}_{n}" if n > 1 else name for n in count(1))
            free = next(each for each in options if each not in self.columns and each not in _NOTES)
            self.columns[free] = Column(field.type, frozenset([Origin(source, field.name, is_copy=True)]))
        self.columns |= {name: Column(kind, frozenset()) for name, kind in _NOTES.items()}
        self.rows = scratch.spool(pa.schema((name, each.type) for name, each in self.columns.items()))

    def may_quote(self, origin: Origin) -> None:
        """A reason may hold this column's values."""
        reason = self.columns[REASON]
        self.columns[REASON] = reason._replace(origins=reason.origins | {origin._replace(is_copy=False)})

    def add(
        self,
        originals: Sequence[pa.Array],
        rows: pa.Array,
        node: str,
        reasons: Sequence[Reason],
        places: pa.Array,
    ) -> None:
        """`places` gives each row's among the reasons."""
        why = [
            pa.array([getattr(reason, part) for reason in reasons], pa.string()).take(places)
            for part in ("element", "rule", "message")
        ]
        notes = [pa.repeat(self._run_id, len(rows)), rows, pa.repeat(node, len(rows)), *why]
        self.rows.add(pa.record_batch([*originals, *notes], schema=self.rows.schema))
