"""One run. Every row goes through the graph and is accounted for before any table is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError, TaskError
from airflow_nova.governance.messages import without_values
from airflow_nova.governance.sight import is_governed, is_project_governed
from airflow_nova.providers.objects import open_objects
from airflow_nova.resources.object_keys import file_key
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.recipe.counts import RecipeResult, RowCounts
from airflow_nova.resources.recipe.graph import running_nodes, saved_targets
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.results import TaskResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.enrichment.facts import Enriched
from airflow_nova.runtime.extraction import Extracted
from airflow_nova.runtime.ingest.choices import last_of_each_key
from airflow_nova.runtime.knowledge.indexing import Indexed
from airflow_nova.runtime.recipe.keeping import Derivation, Keeper, place_of
from airflow_nova.runtime.recipe.reach import Reach
from airflow_nova.runtime.recipe.routing import Routing
from airflow_nova.runtime.recipe.sources import SourceRows, Sources, about
from airflow_nova.runtime.recipe.wiring import Wiring
from airflow_nova.runtime.recipe.writing import Output, Table, Writer


def run(task: RecipeTask, context: TaskContext, policies: Mapping[str, Policy]) -> TaskResult:
    if problems := task.problems():
        raise ConfigError(f"the recipe cannot run: {'; '.join(map(str, problems[:10]))}")
    try:
        result = _run(task, context, policies)
    except DataError as error:
        if _is_governed(task, context):
            raise DataError(without_values(str(error))) from None
        raise
    if result.error and _is_governed(task, context):
        tables = [t.model_copy(update={"error": t.error and without_values(t.error)}) for t in result.tables]
        return result.model_copy(update={"error": without_values(result.error), "tables": tables})
    return result


def _is_governed(task: RecipeTask, context: TaskContext) -> bool:
    """An error may quote a value, and whoever sees the run may be bound by a policy."""
    return (
        bool(task.recipe.policies)
        or is_project_governed(context.settings, task.project)
        or any(is_governed(context.settings, table) for table in (*task.reads, *task.writes))
    )


def _run(task: RecipeTask, context: TaskContext, policies: Mapping[str, Policy]) -> TaskResult:
    recipe, nodes, reach = task.recipe, running_nodes(task.recipe), _reach(task, context)
    sources = Sources(recipe, reach, lambda: context.engine, context.sql)
    with ExitStack() as cleanup:
        reading = cleanup.enter_context(ExitStack())
        derivations: dict[str, Derivation] = {}

        def open_source(name: str) -> SourceRows:
            rows = sources.open(name, reading)
            if name in task.derived_sources:
                with about(f"source {name}"):
                    derivations[name] = _derivation(Keeper(name, writer, wiring.scratch), rows, sources)
                rows = derivations[name].rows
            return _watched(name, rows, context)

        wiring = Wiring(recipe, nodes, reach, cleanup, open_source, context.run.id)
        writer = Writer(task, context, policies, wiring.source)
        writer.require_whole_sources()
        saves, routings = saved_targets(nodes), {}
        for node, target in saves.items():
            flow = wiring.flow(node)
            with about(f"target {target}"):
                routings[target] = Routing(recipe, target, flow, wiring.scratch)
        for name in task.derived_sources:
            wiring.source(name)
        # Only now that the whole graph is known to fit is a model paid.
        kept = []
        for name, derivation in derivations.items():
            with about(f"source {name}"):
                kept += derivation.refresh()
        counts = {target: wiring.counts(node, routings[target].fill()) for node, target in saves.items()}
        reading.close()

        outputs = list(_invalid_outputs(task, wiring))
        refusal = None
        try:
            outputs += [
                each for t in saves.values() for each in _target_outputs(task, t, routings[t], counts[t])
            ]
        except DataError as error:
            refusal = f"{error}. No target was written"
        result = TaskResult.of_tables([*kept, *map(writer.write, outputs)])
    if refusal:
        return result.model_copy(update={"error": refusal, "retryable": False})
    invalid = {source: str(table) for source, table in task.invalid_tables.items()}
    account = RecipeResult(
        project=task.project, branch=task.branch, commit=task.commit, targets=counts, invalid=invalid
    )
    return result.model_copy(update={"recipe": account})


def _reach(task: RecipeTask, context: TaskContext) -> Reach:
    objects = open_objects(context.settings)
    uploads = {
        path: objects.path(file_key(group, digest))
        for path, digest in task.uploads.items()
        for group in context.identity.groups
        if objects.exists(file_key(group, digest))
    }
    read = {source.origin.connection for source in task.sources.values() if source.origin}
    connections = {name: context.port.connection(name) for name in read if name}
    return Reach(context.settings, context.identity, connections, {**uploads, **context.files})


def _derivation(keeper: Keeper, rows: SourceRows, sources: Sources) -> Derivation:
    if keeper.source.knowledge:
        return Indexed(keeper, rows, sources)
    return Extracted(keeper, rows, sources) if keeper.source.extraction else Enriched(keeper, rows)


def _watched(name: str, rows: SourceRows, context: TaskContext) -> SourceRows:
    def watched() -> Iterator[pa.RecordBatch]:
        read = 0
        with about(f"source {name}"):
            for batch in rows.batches():
                read += len(batch)
                context.port.progress(name, read, rows.estimated_rows)
                yield batch

    return rows._replace(batches=watched)


def _invalid_outputs(task: RecipeTask, wiring: Wiring) -> Iterator[Output]:
    for source, table in task.invalid_tables.items():
        invalid = wiring.invalid_set(source)
        yield Output(
            Table(place_of(table), table.table, "replace", invalid.columns, [source]), [], invalid.rows
        )


def _target_outputs(task: RecipeTask, name: str, routing: Routing, counts: RowCounts) -> Iterator[Output]:
    target = task.recipe.targets[name]
    if counts.read != counts.written + counts.rejected + counts.deduplicated:
        raise TaskError(f"target {name}: a node lost or made rows, as it is not true that {counts}")
    if counts.read and not counts.written and target.write == "replace":
        invalid = ", ".join(map(str, task.invalid_tables.values()))
        raise DataError(f"target {name}: every row was rejected, which would empty it; see why in {invalid}")
    for table, rows in routing.tables.items():
        key = ", ".join(target.key)
        if key and any(batch[column].null_count for batch in rows.batches() for column in target.key):
            raise DataError(
                f"target {name}: a row of {table} lacks its key ({key}); attach the rule `required`"
            )
        if key and (repeats := rows.rows - int(last_of_each_key(rows, target.key).sum())):
            raise DataError(
                f"target {name}: {repeats:,} rows of {table} repeat the key ({key}); add a deduplication node"
            )
        written = Table(
            target.to, task.written_name(table), target.write, routing.columns[table], routing.sources
        )
        yield Output(written, target.key, rows)
