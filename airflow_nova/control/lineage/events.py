"""A run as an OpenLineage run event."""

from __future__ import annotations

from collections import defaultdict
from importlib.metadata import version
from typing import Any

from airflow_nova.control.store.tables.lineage import LineageRunRow
from airflow_nova.resources.lineage import STEPS, ColumnMove, Dataset, Move, Read, Step, Write
from airflow_nova.resources.pipeline import NAMESPACE

_PRODUCER = f"urn:airflow-nova:{version('airflow-nova')}"
_SPEC = "https://openlineage.io/spec"


def inputs_of(steps: list[Step]) -> list[Dataset]:
    read = {step.dataset for step in steps if isinstance(step, Read)}
    return sorted(read | {each.dataset for step in steps if isinstance(step, Write) for each in step.inputs})


def outputs_of(steps: list[Step]) -> dict[Dataset, list[Step]]:
    """Each table that changed, under the name it was left with, and the steps that changed it."""
    outputs: dict[Dataset, list[Step]] = defaultdict(list)
    for step in steps:
        if step.dataset.name and not isinstance(step, Read):
            outputs[step.to if isinstance(step, Move) and step.to else step.dataset].append(step)
    return outputs


def run_event(run: LineageRunRow) -> dict[str, Any]:
    steps = STEPS.validate_python(run.steps)
    return {
        "eventType": run.event_type,
        "eventTime": run.event_time.isoformat(),
        "producer": _PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run.id, "facets": {"tags": _origin_tag(run)}},
        "job": {"namespace": NAMESPACE, "name": run.job},
        "inputs": [dataset._asdict() for dataset in inputs_of(steps)],
        "outputs": [
            {**dataset._asdict(), "facets": _column_lineage(own) | _lifecycle(own[-1])}
            for dataset, own in outputs_of(steps).items()
        ],
    }


def _origin_tag(run: LineageRunRow) -> dict[str, Any]:
    key = "query_id" if run.owner_group is None else "pipeline_run_id"
    return _facet("TagsRunFacet", "1-0-0", tags=[{"key": key, "value": run.origin_id}])


def _column_lineage(steps: list[Step]) -> dict[str, Any]:
    origins: dict[str, set[tuple[Dataset, str]]] = defaultdict(set)
    for write in (step for step in steps if isinstance(step, Write)):
        if write.whole:
            origins.clear()
        for each in write.inputs:
            for origin, column in each.columns:
                origins[column].add((each.dataset, origin))
    fields = {
        column: {"inputFields": [{**dataset._asdict(), "field": field} for dataset, field in sorted(found)]}
        for column, found in origins.items()
    }
    return {"columnLineage": _facet("ColumnLineageDatasetFacet", "1-2-0", fields=fields)} if fields else {}


def _lifecycle(step: Step) -> dict[str, Any]:
    details = {}
    match step:
        case Write(whole=True):
            change = "OVERWRITE"
        case Move(to=None):
            change = "DROP"
        case Move():
            change, details = "RENAME", {"previousIdentifier": step.dataset._asdict()}
        case ColumnMove():
            change = "ALTER"
        case _:
            return {}
    facet = _facet("LifecycleStateChangeDatasetFacet", "1-0-1", lifecycleStateChange=change, **details)
    return {"lifecycleStateChange": facet}


def _facet(name: str, release: str, **content: Any) -> dict[str, Any]:
    schema = f"{_SPEC}/facets/{release}/{name}.json#/$defs/{name}"
    return {"_producer": _PRODUCER, "_schemaURL": schema, **content}
