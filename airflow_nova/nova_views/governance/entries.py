"""The four operations that every collection of a recipe has: add, query, update and delete."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Annotated, Any

from pydantic import Field, JsonValue
from pydantic.alias_generators import to_snake

from airflow_nova.control.projects.commits import refuse
from airflow_nova.control.projects.snapshots import Snapshot, entry_of, without_bulk
from airflow_nova.control.projects.trees import Delta, Tree
from airflow_nova.control.projects.views import Saved
from airflow_nova.errors import ConflictError
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Limit, Message, Offset, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.checks import recipe_problems
from airflow_nova.resources.recipe.model import Recipe

Changes = Annotated[
    dict[str, JsonValue],
    Field(description="The keys to set, as a JSON merge patch: objects merge, lists replace, null removes."),
]
Search = Annotated[str, Field(description="Only those whose name holds this text, in any case.")]
Commit = Annotated[str, Field(description="An earlier commit's id. The branch's head when omitted.")]
Check = Callable[[Call, Recipe, Recipe], None]
"""Gets the recipe as it is and as it would be, and raises to refuse the change."""


class Entries(Model):
    commit: str
    total: int
    """How many match, on all pages."""
    entries: dict[str, Any]
    """By name, as the recipe's YAML spells them. Keys at their default are left out."""


def save(call: Call, change: Callable[[Snapshot], Delta], message: str, check: Check | None = None) -> Saved:
    commits = call.services.projects.commits
    if check:
        # Before the commit and not inside it, as every other writer would have to wait.
        head = commits.open(call.caller, call.at).snapshot
        recipe = head.changed(change(head)).recipe
        refuse(recipe_problems(recipe), "nothing was saved")
        check(call, head.recipe, recipe)
    return commits.edit(call.caller, call.at, change, message)


def shown(call: Call, commit: str = "") -> tuple[str, Tree]:
    commits = call.services.projects.commits
    opened = commits.open(call.caller, call.at, commit)
    return opened.commit, commits.shown(call.caller, opened.project, opened.snapshot.tree)


def page(commit: str, entries: Mapping[str, Any], search: str, offset: int, limit: int) -> Entries:
    matches = {name: entry for name, entry in entries.items() if search.lower() in name.lower()}
    return Entries(
        commit=commit, total=len(matches), entries=dict(islice(matches.items(), offset, offset + limit))
    )


def patched(value: Any, patch: JsonValue) -> Any:
    if not isinstance(patch, dict):
        return patch
    kept = value if isinstance(value, dict) else {}
    merged = kept | {key: patched(kept.get(key), part) for key, part in patch.items()}
    return {key: part for key, part in merged.items() if part is not None}


def add_collection(
    operations: Operations,
    section: str,
    noun: str,
    model: Any,
    about: str,
    *,
    plural: str = "",
    add_as: str = "add",
    patch: Callable[[Any, dict[str, JsonValue]], Any] = patched,
    check: Check | None = None,
) -> None:
    """Declares add_PLURAL, query_PLURAL, update_NOUN and delete_NOUN. `about` tells a model what one is."""
    plural = plural or to_snake(section)
    path, one, many = f"{BRANCH}/{plural.replace('_', '-')}", noun.replace("_", " "), plural.replace("_", " ")

    @operations.add(
        "POST", path, name=f"{add_as}_{plural}", description=f"Add {many}, by name, in one commit. {about}"
    )
    def add(
        call: Call, entries: Annotated[dict[str, model], Field(min_length=1)], message: Message = ""
    ) -> Saved:
        def change(head: Snapshot) -> Delta:
            if taken := entries.keys() & head.tree.get(section, ()):
                raise ConflictError(
                    f"the {one} {min(taken)} exists already; call update_{noun}, or choose another name"
                )
            return {
                section: {
                    name: entry.model_dump(exclude_defaults=True)
                    for name, entry in dict[str, Model](entries).items()
                }
            }

        return save(call, change, message, check)

    @operations.add("GET", path, name=f"query_{plural}", description=f"The branch's {many}, by name.")
    def query(
        call: Call, search: Search = "", commit: Commit = "", offset: Offset = 0, limit: Limit = 100
    ) -> Entries:
        commit, tree = shown(call, commit)
        return page(commit, without_bulk(tree).get(section, {}), search, offset, limit)

    @operations.add(
        "PATCH",
        path + "/{name}",
        name=f"update_{noun}",
        description=f"Change one {one}. Its keys are those of {add_as}_{plural}.",
    )
    def update(call: Call, name: str, changes: Changes, message: Message = "") -> Saved:
        def change(head: Snapshot) -> Delta:
            return {section: {name: patch(entry_of(head.tree.get(section, {}), one, name), changes)}}

        return save(call, change, message, check)

    @operations.add(
        "DELETE",
        path + "/{name}",
        name=f"delete_{noun}",
        description=f"Remove one {one}, once nothing else names it.",
    )
    def delete(call: Call, name: str, message: Message = "") -> Saved:
        def change(head: Snapshot) -> Delta:
            entry_of(head.tree.get(section, {}), one, name)
            return {section: {name: None}}

        return save(call, change, message)


def compiles(call: Call, before: Recipe, after: Recipe) -> None:
    call.services.projects.sources.require_compiles(before, after)
