"""A bundle's project as the server keeps it, which names each of its files by content."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.patterns import matching
from airflow_nova.resources.project import Project


def as_project(pipeline: BundlePipeline, digests: Mapping[str, str]) -> Project:
    header, [task] = pipeline.header, pipeline.tasks
    assert task.recipe is not None
    recipe = task.recipe.recipe.model_dump(mode="json", exclude_defaults=True)

    def pin(holder: dict[str, object], named_in: dict[str, object], key: str) -> None:
        found = matching(str(named_in[key]), digests)
        if len(found) > 1:
            raise ConfigError(
                f"{header.name}: {named_in[key]} matches {len(found)} files, and a deployed project's source "
                "is one; name it, or read them through a folder connection"
            )
        if found and "digest" not in holder:
            named_in[key], holder["digest"] = found[0], digests[found[0]]

    for source in recipe.get("sources", {}).values():
        if "files" in (origin := source.get("from", {})) and "connection" not in origin:
            pin(source, origin, "files")
    for node in recipe.get("nodes", {}).values():
        if node["kind"] == "model_prediction":
            pin(node["params"], node["params"], "model")
    return Project(name=header.name, owner_group=header.owner_group, schedule=header.schedule, recipe=recipe)
