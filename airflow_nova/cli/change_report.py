"""Prints what a deploy changed, or would change."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from airflow_nova.cli.output import complain, print_json_line, printable
from airflow_nova.errors import ConfigError
from airflow_nova.resources.deploy import Change, DeployOutcome, TablePreview
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.yaml_text import as_yaml

_PLANNED = {"created": "would-create", "updated": "would-update", "deleted": "would-delete"}


def report(
    outcome: DeployOutcome,
    pipelines: list[Pipeline],
    applied: bool,
    diff: bool = False,
    loads: Mapping[str, Mapping[str, list[TablePreview]]] | None = None,
) -> None:
    """`loads` is by pipeline, then by task."""
    by_name = {pipeline.name: pipeline for pipeline in pipelines}
    applied = applied and not outcome.refusals
    for change in outcome.changes:
        pipeline = by_name.get(change.name) if change.kind == "pipeline" else None
        line: dict[str, Any] = _line(change, applied) | ({} if applied else _next_runs(pipeline))
        for task, tables in (loads or {}).get(change.name, {}).items() if pipeline else ():
            line.setdefault("loads", {})[task] = [table.model_dump(exclude_defaults=True) for table in tables]
        print_json_line(line)
        if change.modified:
            complain(f"warning: {change.name} was edited on the server since its last deploy")
        if diff and change.before and pipeline:
            for text in _diff(change.before, pipeline):
                print(printable(text), file=sys.stderr)
    if outcome.refusals:
        raise ConfigError("\n".join([*outcome.refusals, "nothing was changed"]))


def _line(change: Change, applied: bool) -> dict[str, Any]:
    action = change.action if applied else _PLANNED.get(change.action, change.action)
    return {"action": action, "name": change.name} | change.model_dump(
        include={"kind", "changes", "modified"}, exclude_defaults=True
    )


def _next_runs(pipeline: Pipeline | None) -> dict[str, list[str]]:
    fires = pipeline.schedule.preview() if pipeline and pipeline.schedule else []
    return {"nextRuns": [fire.isoformat() for fire in fires]} if fires else {}


def _diff(deployed: Pipeline, wanted: Pipeline) -> Iterator[str]:
    old, new = _parts(deployed), _parts(wanted)
    for part in old | new:
        label = f"{wanted.name} {part}"
        before, after = old.get(part, "").splitlines(), new.get(part, "").splitlines()
        yield from difflib.unified_diff(
            before, after, f"{label} (deployed)", f"{label} (bundle)", lineterm=""
        )


def _parts(pipeline: Pipeline) -> dict[str, str]:
    """Each statement by itself, so that it is compared line by line."""
    fields = pipeline.model_dump(mode="json", exclude_defaults=True, exclude={"name", "owner_group"})
    tasks = fields["tasks"]
    statements = {
        "statement" if len(tasks) == 1 else f"statement of {task['name']}": task.pop("sql")
        for task in tasks
        if "sql" in task
    }
    return statements | {key: as_yaml(value) for key, value in fields.items()}
