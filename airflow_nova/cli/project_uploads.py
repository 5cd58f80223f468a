"""A bundle's project as the server keeps it, which names each of its files by content."""

from __future__ import annotations

from collections.abc import Mapping

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.bundle.project_file import file_references, is_uploaded
from airflow_nova.resources.patterns import matching
from airflow_nova.resources.project import Project


def as_project(pipeline: BundlePipeline, digests: Mapping[str, str]) -> Project:
    header, [task] = pipeline.header, pipeline.tasks
    assert task.recipe is not None
    recipe = task.recipe.recipe.model_dump(mode="json", exclude_defaults=True)
    for holder, named_in, key in file_references(recipe):
        if is_uploaded(holder):
            continue
        found = matching(named_in[key], digests)
        if "knowledge" in holder:
            holder["knowledge"]["uploads"] = {path: digests[path] for path in found}
            continue
        if len(found) != 1:
            raise ConfigError(
                f"{header.name}: {named_in[key]} matches {len(found)} files, and a deployed project's source "
                "is one; name it, or read them through a folder connection"
            )
        named_in[key], holder["digest"] = found[0], digests[found[0]]
    return Project(name=header.name, owner_group=header.owner_group, schedule=header.schedule, recipe=recipe)
