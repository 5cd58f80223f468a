"""Projects, their status, and where to find them."""

from typing import Annotated

from pydantic import Field

from airflow_nova.control.projects.views import MAIN, Asked, ProjectRun, ProjectView, Saved
from airflow_nova.errors import ConfigError
from airflow_nova.nova_views.governance.entries import Commit, save
from airflow_nova.nova_views.governance.operations import BRANCH, PROJECT, Call, Confirm, Message, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.pipeline import dag_id
from airflow_nova.resources.problems import validated
from airflow_nova.resources.project import Project
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.schedule import Schedule

operations = Operations()
_TOOLS = {
    "sources": "upload_file or add_sources",
    "elements": "add_elements",
    "mappings": "propose_mappings or add_mappings",
    "targets": "add_targets, update_target or bind_elements",
    "nodes": "assemble_chain or update_node",
}


class ProjectList(Model):
    projects: list[ProjectView]


class Status(Model):
    project: ProjectView
    branch: str
    commit: str
    description: str
    counts: dict[str, int]
    """The entries in each section of the recipe."""
    problems: list[str]
    """Why the recipe cannot run yet."""
    last_run: ProjectRun | None
    next_step: str


class Links(Model):
    pipeline_page: str
    runs_page: str
    api: str
    mcp: str
    mcp_read_only: str
    mcp_analyst: str


class Export(Model):
    yaml: str


@operations.add("GET", "/projects", analyst=True)
def list_projects(call: Call) -> ProjectList:
    """The projects of your groups, or all of them for an administrator."""
    return ProjectList(projects=call.services.projects.visible(call.caller))


@operations.add("POST", "/projects")
def create_project(
    call: Call,
    name: Annotated[str, Field(description="Up to 40 lower-case letters, digits and dashes.")],
    owner_group: Annotated[
        str, Field(description="One of your groups. May be left out if you have one.")
    ] = "",
    description: str = "",
) -> ProjectView:
    """Create an empty project, with its branch `main` and the pipeline that runs it."""
    groups = sorted(call.caller.groups)
    if not owner_group and len(groups) != 1:
        raise ConfigError(f"ownerGroup: give one of your groups: {', '.join(groups) or 'you have none'}")
    project = {"name": name, "ownerGroup": owner_group or groups[0], "recipe": {"description": description}}
    return call.services.projects.create(call.caller, validated(Project, project))


@operations.add("GET", PROJECT)
def get_project(call: Call) -> ProjectView:
    """A project's group, pipeline and schedule. As a tool with no `project`, it names the current one."""
    return call.services.projects.get(call.caller, call.at.project)


@operations.add("POST", PROJECT + "/schedule")
def set_schedule(call: Call, schedule: Schedule | None) -> ProjectView:
    """Run main on a schedule or, with null, stop doing so. Each run takes main as it is at that time."""
    return call.services.projects.schedule(call.caller, call.at.project, schedule)


@operations.add("DELETE", PROJECT)
def delete_project(call: Call, confirm: Confirm = "") -> Asked:
    """Delete a project, its branches and its pipeline. Its tables stay. Shows the diff and asks first."""
    return call.services.projects.delete(call.caller, call.at.project, confirm)


@operations.add("POST", BRANCH + "/description")
def describe_project(call: Call, description: str, message: Message = "") -> Saved:
    """Set the text that says what the project is for."""
    return save(call, lambda _: {"description": {"": description or None}}, message)


@operations.add("GET", BRANCH + "/status")
def get_status(call: Call) -> Status:
    """What the branch's recipe holds, what it lacks, its last run, and the suggested next step."""
    projects, (name, branch) = call.services.projects, call.at
    opened = projects.commits.open(call.caller, call.at)
    task = RecipeTask(project=name, branch=branch, commit=opened.commit, recipe=opened.recipe)
    last_run = next(iter(projects.runs.page(call.caller, name, branch, 0, 1)), None)
    return Status(
        project=projects.get(call.caller, name),
        branch=branch,
        commit=opened.commit,
        description=opened.recipe.description,
        counts={key: len(entries) for key, entries in opened.snapshot.tree.items() if key != "description"},
        problems=list(map(str, task.problems())),
        last_run=last_run,
        next_step=_next_edit(task) or _next_run(task, last_run),
    )


@operations.add("GET", BRANCH + "/links")
def get_links(call: Call) -> Links:
    """Where a person finds the project in Airflow's UI, and this branch's REST and MCP addresses."""
    projects, (name, branch) = call.services.projects, call.at
    projects.branches.get(call.caller, call.at)
    root = call.server_url.rstrip("/")
    page = f"{root}/dags/{dag_id(projects.get(call.caller, name).pipeline)}"
    tail = f"/branches/{branch}" * (branch != MAIN) + f"?project={name}"
    return Links(
        pipeline_page=page,
        runs_page=f"{page}/runs",
        api=f"{root}/api/governance{BRANCH.format(project=name, branch=branch)}",
        mcp=f"{root}/mcp{tail}",
        mcp_read_only=f"{root}/mcp/read-only{tail}",
        mcp_analyst=f"{root}/mcp/analyst?project={name}",
    )


@operations.add("GET", BRANCH + "/export")
def export_project(call: Call, commit: Commit = "") -> Export:
    """The whole recipe as a `kind: Project` file for a bundle, without its sources' analyses."""
    return Export(yaml=call.services.projects.export(call.caller, call.at, commit))


def _next_edit(task: RecipeTask) -> str | None:
    if name := _unread_source(task.recipe):
        return f"Call analyse_source for {name}, to learn its columns."
    for problem in task.problems():
        return f"{problem}. Use {_TOOLS.get(str(problem.path[0]), 'the update tools')}."
    return None


def _unread_source(recipe: Recipe) -> str | None:
    unread = (
        name for name, source in recipe.sources.items() if not (source.analysis or recipe.mappings.get(name))
    )
    return None if any(recipe.mappings.values()) else next(unread, None)


def _next_run(task: RecipeTask, run: ProjectRun | None) -> str:
    if run is None or run.commit != task.commit:
        has_rules = any(element.rules or element.allowed for element in task.recipe.elements.values())
        return (
            "Call run_project."
            if has_rules
            else "No element has a rule: call attach_default_rules, then run_project."
        )
    if run.state == "failed":
        return f"The run {run.id} failed: mend what its error names, then call run_project."
    if run.state != "success":
        return f"Call get_run for {run.id}, with waitSeconds."
    if any(counts.rejected for counts in run.counts.values()):
        return f"The run {run.id} rejected rows: call read_invalid_rows to see why."
    return "The tables are current." if task.branch == MAIN else "Call merge_branch to bring this into main."
