"""Which column of a source feeds which element."""

from typing import Annotated, Any

from pydantic import Field

from airflow_nova.control.projects.snapshots import Snapshot, entry_of
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import Saved
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.nova_views.governance.entries import Changes, Commit, Entries, Search, page, patched, save
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Limit, Message, Offset, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe.elements import Mapping
from airflow_nova.resources.recipe.model import Recipe

operations = Operations()
_MAPPINGS = BRANCH + "/sources/{source}/mappings"


class Proposals(Model):
    saved: Saved
    added: dict[str, Mapping]
    """By column."""
    not_added: dict[str, Mapping]
    """Too unsure, or the element is fed already."""
    unmapped: list[str]
    """The analysed columns that feed no element now."""


@operations.add("POST", _MAPPINGS + "/proposals")
def propose_mappings(
    call: Call,
    source: str,
    min_confidence: Annotated[float, Field(ge=0, le=1, description="Less sure ones are only shown.")] = 0.5,
    message: Message = "",
) -> Proposals:
    """Propose an element for each column of an analysed source, and commit the proposals. Review them.

    The elements must exist. Mappings that the source has stay as they are.
    """
    proposed = call.services.projects.sources.propose(call.caller, call.at, source)
    added: dict[str, Mapping] = {}

    def change(head: Snapshot) -> Delta:
        present = _mappings(head.recipe, source)
        fed = {mapping.element for mapping in present.values()}
        for column, mapping in proposed.items():
            if column in present:
                continue
            if mapping.confidence >= min_confidence and mapping.element not in fed:
                added[column] = mapping
                fed.add(mapping.element)
        return _delta(source, added)

    saved = save(call, change, message)
    recipe = call.services.projects.commits.open(call.caller, call.at, saved.commit).recipe
    analysis, mapped = recipe.sources[source].analysis, _mappings(recipe, source)
    return Proposals(
        saved=saved,
        added=added,
        not_added={column: mapping for column, mapping in proposed.items() if column not in mapped},
        unmapped=[column for column in (analysis.columns if analysis else ()) if column not in mapped],
    )


@operations.add("POST", _MAPPINGS)
def add_mappings(
    call: Call,
    source: str,
    mappings: Annotated[dict[str, str | Mapping], Field(min_length=1)],
    message: Message = "",
) -> Saved:
    """Map one or many columns of a source, each to an element, such as {"E-Mail": "email"}.

    Spell a column as the analysis does. Only mapped columns reach the targets.
    """

    def change(head: Snapshot) -> Delta:
        if taken := mappings.keys() & _mappings(head.recipe, source):
            raise ConflictError(f"the column {min(taken)[:80]!r} is mapped already; call update_mapping")
        analysis = head.recipe.sources[source].analysis
        if analysis and (unknown := mappings.keys() - analysis.columns):
            column = min(unknown)[:80]
            raise ConfigError(
                f"the analysis of {source} has no column {column!r}; {closest(column, analysis.columns)}"
            )
        return _delta(source, mappings)

    return save(call, change, message)


@operations.add("GET", _MAPPINGS)
def query_mappings(
    call: Call, source: str, search: Search = "", commit: Commit = "", offset: Offset = 0, limit: Limit = 100
) -> Entries:
    """A source's mappings by column, each with its element, notes and confidence."""
    opened = call.services.projects.commits.open(call.caller, call.at, commit)
    return page(opened.commit, _mappings(opened.recipe, source), search, offset, limit)


@operations.add("PATCH", _MAPPINGS)
def update_mapping(call: Call, source: str, column: str, changes: Changes, message: Message = "") -> Saved:
    """Change the `element`, `notes` or `confidence` of one column's mapping."""

    def change(head: Snapshot) -> Delta:
        before = entry_of(_mappings(head.recipe, source), "mapping of the column", column)
        return _delta(source, {column: patched(before.model_dump(), changes)})

    return save(call, change, message)


@operations.add("DELETE", _MAPPINGS)
def delete_mappings(
    call: Call, source: str, columns: Annotated[list[str], Field(min_length=1)], message: Message = ""
) -> Saved:
    """Remove the mappings of these columns of a source."""

    def change(head: Snapshot) -> Delta:
        for column in columns:
            entry_of(_mappings(head.recipe, source), "mapping of the column", column)
        return _delta(source, dict.fromkeys(columns))

    return save(call, change, message)


def _mappings(recipe: Recipe, source: str) -> dict[str, Mapping]:
    entry_of(recipe.sources, "source", source)
    return recipe.mappings.get(source, {})


def _delta(source: str, mappings: dict[str, Any]) -> Delta:
    return {"mappings": {f"{source}/{column}": mapping for column, mapping in mappings.items()}}
