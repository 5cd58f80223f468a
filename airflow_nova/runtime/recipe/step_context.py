"""What the step of one node may use, and its account of the rows that it does not hand on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from airflow_nova.governance.rules.chain import Rulebook
from airflow_nova.governance.rules.masks import is_null
from airflow_nova.governance.rules.verdicts import Verdicts
from airflow_nova.resources.recipe import Node, Recipe
from airflow_nova.runtime.recipe.flow import ROW, original_of
from airflow_nova.runtime.recipe.invalid_sets import InvalidSet
from airflow_nova.runtime.recipe.reach import Reach
from airflow_nova.runtime.recipe.sources import SourceRows


@dataclass
class StepContext:
    name: str
    node: Node
    recipe: Recipe
    reach: Reach
    folder: Path
    """For files that last as long as the run."""
    rulebook: Rulebook
    source: Callable[[str], SourceRows]
    invalid_set: Callable[[str], InvalidSet]
    rejected: int = 0
    deduplicated: int = 0

    def without_rejected(
        self, batch: pa.RecordBatch, verdicts: Verdicts, sources: Mapping[str, pa.Schema]
    ) -> pa.RecordBatch:
        """Moves the rejected rows to their sources' invalid sets. `sources` is the flow's."""
        rejected = verdicts.rejected
        if not rejected.any():
            return batch
        for source in sources:
            originals = batch[original_of(source)]
            if (own := rejected & ~is_null(originals)).any():
                places, rows = pa.array(verdicts.codes[own] - 1), batch[ROW].filter(own)
                self.invalid_set(source).add(
                    originals.filter(own).flatten(), rows, self.name, verdicts.reasons, places
                )
                self.rejected += len(rows)
        return batch.filter(~rejected)
