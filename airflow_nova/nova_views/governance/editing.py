"""The recipe as an editor needs it: read in one call, and changed in several places by one commit.

These are routes and no MCP tools, whose answers must be small.
"""

from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue

from airflow_nova.control.projects.snapshots import Snapshot, document_of, without, without_bulk
from airflow_nova.control.projects.suggestions import SuggestedElement, suggested_elements
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import ProjectView, Saved
from airflow_nova.errors import ConflictError
from airflow_nova.nova_views.governance.entries import compiles, patched, save
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Message, Operations
from airflow_nova.nova_views.governance.reports import queries_compile
from airflow_nova.nova_views.governance.sources import patched_source, shown_analysis
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Analysis
from airflow_nova.resources.recipe.task import RecipeTask

operations = Operations()
Section = Literal[
    "sources",
    "elements",
    "mappings",
    "rules",
    "lists",
    "targets",
    "nodes",
    "policies",
    "kinds",
    "connectorTypes",
    "endpoints",
    "reports",
]
_VALUES_SHOWN = 5


class Size(Model):
    rows: int
    is_complete: bool
    columns: int


class ListSize(Model):
    values: int
    aliases: int
    first: list[str]


class Outline(Model):
    project: ProjectView
    commit: str
    recipe: dict[str, Any]
    """As its YAML, without sources' analyses, elements' earlier versions, and lists' values and aliases."""
    analyses: dict[str, Size]
    """By source, for those that have one that you may see."""
    lists: dict[str, ListSize]
    problems: list[str]
    """Why the recipe cannot run yet."""
    final_tables: list[str]
    """The lake tables of its targets."""
    is_bound: bool
    """A policy binds you, so you may not change the project."""
    has_model: bool
    """The server has a language model, as masters, enrichment and extraction need."""


class SourceColumns(Model):
    analysis: Analysis
    suggestions: dict[str, SuggestedElement]
    """For each column that feeds no element, one that it could feed."""


@operations.add("GET", BRANCH + "/recipe")
def get_recipe(call: Call) -> Outline:
    """The branch's whole recipe but for its bulky parts, and what you can do with it."""
    projects, settings = call.services.projects, call.services.settings
    opened = projects.commits.open(call.caller, call.at)
    tree = projects.commits.shown(call.caller, opened.project, opened.snapshot.tree)
    task = RecipeTask(project=call.at.project, recipe=opened.recipe)
    return Outline(
        project=projects.get(call.caller, call.at.project),
        commit=opened.commit,
        recipe=document_of(without(without_bulk(tree), "lists", "values", "aliases")),
        analyses={
            name: Size(rows=found.rows, is_complete=found.is_complete, columns=len(found.columns))
            for name, source in opened.recipe.sources.items()
            if (found := source.analysis) and "analysis" in tree["sources"][name]
        },
        lists={
            name: ListSize(
                values=len(each.values), aliases=len(each.aliases), first=each.values[:_VALUES_SHOWN]
            )
            for name, each in opened.recipe.lists.items()
        },
        problems=list(map(str, task.problems())),
        final_tables=list(map(str, task.final_tables)),
        is_bound=projects.commits.restricts(call.caller, opened.project),
        has_model=bool(settings.model_url and settings.model_name),
    )


@operations.add("PATCH", BRANCH + "/recipe")
def patch_recipe(
    call: Call,
    changes: Annotated[
        dict[Section, dict[str, dict[str, JsonValue] | None]],
        Field(description="By section and name, a JSON merge patch. A mapping is named SOURCE/COLUMN."),
    ],
    create: Annotated[
        dict[Section, list[str]] | None,
        Field(description="By section, the names that are new. Every other entry must exist."),
    ] = None,
    message: Message = "",
) -> Saved:
    """Add, change and remove entries of any sections in one commit. Null in place of a patch removes one."""

    def change(head: Snapshot) -> Delta:
        return {
            section: _patched_section(head, section, patches, set((create or {}).get(section, ())))
            for section, patches in changes.items()
        }

    return save(call, change, message, _compiles)


@operations.add("GET", BRANCH + "/sources/{name}/columns")
def list_columns(call: Call, name: str) -> SourceColumns:
    """All analysed columns of a source, with a name, type and rules for an element of each unmapped one."""
    opened, _ = shown_analysis(call, name)
    analysis = opened.recipe.sources[name].analysis
    assert analysis
    return SourceColumns(analysis=analysis, suggestions=suggested_elements(opened.recipe, name, analysis))


def _patched_section(
    head: Snapshot, section: str, patches: dict[str, dict[str, JsonValue] | None], new: set[str]
) -> dict[str, Any]:
    entries, patch = head.tree.get(section, {}), patched_source if section == "sources" else patched
    for name in patches:
        if (name in new) == (name in entries):
            found = "exists already; choose another name" if name in new else "does not exist, or no longer"
            raise ConflictError(f"{section}: {name[:80]} {found}")
    return {
        name: None if changes is None else patch(entries.get(name, {}), changes)
        for name, changes in patches.items()
    }


def _compiles(call: Call, before: Recipe, after: Recipe) -> None:
    compiles(call, before, after)
    if (before.endpoints, before.reports) != (after.endpoints, after.reports):
        queries_compile(call, before, after)
