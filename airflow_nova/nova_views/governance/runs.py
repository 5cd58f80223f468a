"""Targets, runs and rejected rows."""

from typing import Annotated

from pydantic import Field

from airflow_nova.control.projects.views import Checked, ProjectRun, Rows
from airflow_nova.nova_views.governance.entries import Commit, add_collection
from airflow_nova.nova_views.governance.operations import BRANCH, PROJECT, Call, Limit, Offset, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.places import Target
from airflow_nova.resources.recipe.words import Name

operations = Operations()
RunId = Annotated[str, Field(description="The `id` that run_project or query_runs gave.")]

RunSource = Annotated[str, Field(description="Needed if the run read several.")]


class ProjectRuns(Model):
    runs: list[ProjectRun]


class Rejection(Model):
    element: str | None
    """Null if a step rejected the row as a whole."""
    rule: str | None
    reason: str | None
    """One of those that the rule gave."""
    rows: int


class Rejections(Model):
    rejections: list[Rejection]
    has_more: bool


add_collection(
    operations,
    "targets",
    "target",
    Target,
    'A target is where clean rows go: the lake, as in {"clean": {"to": {"schema": "silver"}, "table": '
    '"customers"}}; a relational database, with `to.connection`; or MongoDB, with `documents` too.',
)


@operations.add("GET", BRANCH + "/targets/{name}/check")
def check_target(call: Call, name: str) -> Checked:
    """Test that a target can be reached. Nothing is written."""
    call.services.projects.sources.check_target(call.caller, call.at, name)
    return Checked(message=f"{name} can be reached.")


@operations.add("POST", BRANCH + "/runs")
def run_project(
    call: Call,
    commit: Commit = "",
    overwrite_targets: Annotated[
        bool,
        Field(description="Let a branch or an earlier commit write the real tables. Ask the person first."),
    ] = False,
) -> ProjectRun:
    """Queue a run of every step, from rules to enrichment, pinned to a commit. Follow it with get_run.

    Main's head writes the targets. A branch or an earlier commit writes each table as NAME_sandbox_X instead.
    """
    return call.services.projects.runs.start(call.caller, call.at, commit, overwrite_targets)


@operations.add("GET", PROJECT + "/runs")
def query_runs(
    call: Call,
    of_branch: Annotated[str, Field(description="Every branch when omitted.")] = "",
    offset: Offset = 0,
    limit: Annotated[int, Field(ge=1, le=100)] = 20,
) -> ProjectRuns:
    """The project's runs, newest first, with commit, state, timing and row counts."""
    return ProjectRuns(
        runs=call.services.projects.runs.page(call.caller, call.at.project, of_branch, offset, limit)
    )


@operations.add("GET", PROJECT + "/runs/{run}")
def get_run(
    call: Call,
    run: RunId,
    wait_seconds: Annotated[float, Field(ge=0, le=25, description="How long to wait for its end.")] = 0,
) -> ProjectRun:
    """One run. Once it has ended it has its error, or the rows read, written, rejected and deduplicated."""
    return call.services.projects.runs.get(call.caller, call.at.project, run, wait_seconds)


@operations.add("GET", PROJECT + "/runs/{run}/invalid-rows")
def read_invalid_rows(
    call: Call,
    run: RunId,
    source: RunSource = "",
    element: Annotated[Name | None, Field(description="Only those rejected for this element.")] = None,
    rule: Annotated[Name | None, Field(description="Only those that this rule rejected.")] = None,
    offset: Offset = 0,
    limit: Limit = 50,
) -> Rows:
    """A run's rejected rows as they came, with element, rule and reason. The next run replaces them."""
    return call.services.projects.reading.invalid_rows(
        call.caller, call.at.project, run, source, offset, limit, element=element, rule=rule
    )


@operations.add("GET", PROJECT + "/runs/{run}/rejections")
def count_rejections(call: Call, run: RunId, source: RunSource = "", limit: Limit = 100) -> Rejections:
    """How many of a run's rows each rule rejected, for each element, the most first."""
    found = call.services.projects.reading.rejections(call.caller, call.at.project, run, source, limit)
    named = (dict(zip(Rejection.model_fields, row, strict=True)) for row in found.rows)
    return Rejections(rejections=list(map(Rejection.model_validate, named)), has_more=found.has_more)
