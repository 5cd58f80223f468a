"""Joins a recipe's nodes into flows, and keeps the account of their rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.governance.rules.chain import Rulebook
from airflow_nova.resources.recipe import Node, Recipe
from airflow_nova.resources.recipe.counts import RowCounts
from airflow_nova.resources.recipe.library import EnrichmentParams, node_library
from airflow_nova.runtime.ingest.scratch import Scratch
from airflow_nova.runtime.recipe.flow import Batches, Flow, evened, union
from airflow_nova.runtime.recipe.invalid_sets import InvalidSet
from airflow_nova.runtime.recipe.reach import Reach
from airflow_nova.runtime.recipe.sources import SourceRows, about
from airflow_nova.runtime.recipe.step_context import StepContext
from airflow_nova.runtime.recipe.steps.processing import process


class Wiring:
    """Building a flow reads no row. Each node and source runs once, however many nodes follow it."""

    def __init__(
        self,
        recipe: Recipe,
        nodes: dict[str, Node],
        reach: Reach,
        cleanup: ExitStack,
        open_source: Callable[[str], SourceRows],
        run_id: str = "",
    ) -> None:
        self._recipe, self._nodes, self._reach = recipe, nodes, reach
        self.scratch = cleanup.enter_context(Scratch(reach.settings.scratch_dir))
        reach.settings.scratch_dir.mkdir(parents=True, exist_ok=True)
        self._folder = Path(cleanup.enter_context(TemporaryDirectory(dir=reach.settings.scratch_dir)))
        self._open_source, self._run_id = open_source, run_id
        self._rulebook = cleanup.enter_context(closing(Rulebook(recipe, self._folder)))
        self._library = node_library(recipe)
        self._readers = Counter(name for node in nodes.values() for name in _read_by(node))
        self._read = Counter[str]()
        self._steps: dict[str, StepContext] = {}
        self.flow, self.source, self.invalid_set = (
            cache(self._flow),
            cache(self._source),
            cache(self._invalid_set),
        )

    def counts(self, node: str, written: int) -> RowCounts:
        """Of the rows that lead to this node. One that gets there by two ways counts twice."""

        @cache
        def totals(name: str) -> Counter[str]:
            if name not in self._nodes:
                return Counter(read=self._read[name])
            own = Counter(rejected=self._steps[name].rejected, deduplicated=self._steps[name].deduplicated)
            return sum(map(totals, self._nodes[name].inputs), own)

        found = totals(node)
        return RowCounts(
            read=found["read"],
            written=written,
            rejected=found["rejected"],
            deduplicated=found["deduplicated"],
        )

    def _flow(self, name: str) -> Flow:
        """What a node gives; for a save node, what it takes."""
        node, kind = self._nodes[name], self._library[self._nodes[name].kind]
        step = self._steps[name] = StepContext(
            name,
            node,
            self._recipe,
            self._reach,
            self._folder,
            self._rulebook,
            self.source,
            self.invalid_set,
        )
        # Outside `about`, so that an error names only the node that it is in.
        inputs = [self.flow(start) for start in node.inputs if start in self._nodes]
        for source in _read_by(node):
            if source not in self._nodes:
                self.source(source)
        with about(f"node {name}"):
            if not node.inputs:
                raise ConfigError("nothing links to it; give it an input")
            flow = union(inputs if kind.input == "records" else [process(step, s) for s in node.inputs])
            if kind.step:
                flow = resolve_name(kind.step)(step, kind.params.model_validate(node.params), flow)
        if self._readers[name] > 1:
            flow = replace(flow, batches=self._replayable(flow.batches, flow.schema))
        return flow

    def _source(self, name: str) -> SourceRows:
        rows = self._open_source(name)

        def counted() -> Iterator[pa.RecordBatch]:
            for batch in rows.batches():
                self._read[name] += len(batch)
                yield batch

        is_shared = self._readers[name] > 1
        return rows._replace(batches=self._replayable(counted, rows.schema) if is_shared else counted)

    def _invalid_set(self, source: str) -> InvalidSet:
        return InvalidSet(source, self.source(source).schema, self._run_id, self.scratch)

    def _replayable(self, batches: Batches, schema: pa.Schema) -> Batches:
        spooled = cache(lambda: self.scratch.spool(schema, batches()))
        return lambda: evened(spooled().batches())


def _read_by(node: Node) -> list[str]:
    lookups = EnrichmentParams.model_validate(node.params).lookups if node.kind == "enrichment" else {}
    return [*node.inputs, *(lookup.source for lookup in lookups.values())]
