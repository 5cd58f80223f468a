"""A governance project, as a bundle hands it to the server."""

from __future__ import annotations

from typing import Annotated

from airflow_nova.resources.base import GroupName, Model, spelled
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.pipeline import MAX_NAME_LENGTH, PipelineName
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.schedule import Schedule

ProjectName = PipelineName
BranchName = Annotated[
    str,
    spelled(
        r"(?=.{1,32}$)[a-z][a-z0-9]*(-[a-z0-9]+)*",
        "up to 32 lower-case letters and digits, first a letter, with single dashes between",
    ),
]
# A file of 3 MiB in base64, or thousands of elements, with room to spare.
MAX_REQUEST_BYTES = 8 * 2**20
_HASH_LENGTH = 8


class Project(Model):
    name: ProjectName
    owner_group: GroupName
    schedule: Schedule | None = None
    """When main runs."""
    recipe: Recipe = Recipe()


def pipeline_of(project: str) -> str:
    """The name of the pipeline whose runs are the project's."""
    name = f"project-{project}"
    if len(name) <= MAX_NAME_LENGTH:
        return name
    return name[: MAX_NAME_LENGTH - _HASH_LENGTH] + digest_of(name.encode())[:_HASH_LENGTH]
