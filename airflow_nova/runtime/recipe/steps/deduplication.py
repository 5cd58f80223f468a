"""One row for each key. The rows wait on disk while their keys are compared."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from airflow_nova.resources.names import quote_identifier
from airflow_nova.resources.recipe.library import DeduplicationParams
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Scratch, Spool, listed
from airflow_nova.runtime.recipe.flow import Flow, evened
from airflow_nova.runtime.recipe.step_context import StepContext


def deduplicate(step: StepContext, params: DeduplicationParams, flow: Flow) -> Flow:
    flow.require([*params.key, *filter(None, [params.order_by])])

    def batches() -> Iterator[pa.RecordBatch]:
        with Scratch(step.reach.settings.scratch_dir) as scratch:
            spool = scratch.spool(flow.schema, flow.batches())
            kept = _kept(spool, params.key or list(flow.columns), params)
            step.deduplicated += spool.rows - int(kept.sum())
            yield from evened(spool.batches(kept))

    return Flow(flow.columns, flow.sources, batches)


def _kept(spool: Spool, key: list[str], params: DeduplicationParams) -> Mask:
    rows = spool.view([*key, *filter(None, [params.order_by])])
    choose, loses_if_null = ("min", "IS NULL") if params.keep == "first" else ("max", "IS NOT NULL")
    winner = f"{choose}({ROW})"
    if params.order_by:
        name = quote_identifier(params.order_by)
        winner = (
            f"{choose}(struct_pack(rank := {name} {loses_if_null}, value := {name}, number := {ROW})).number"
        )
    groups = listed(key)
    if params.key:
        # Rows with an empty key are not known to be the same, so each is a group of its own.
        groups += (
            f", CASE WHEN {' OR '.join(f'{quote_identifier(name)} IS NULL' for name in key)} THEN {ROW} END"
        )
    return spool.scratch.mask(f"SELECT {winner} FROM {rows} GROUP BY {groups}", spool.rows)
