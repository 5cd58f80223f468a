"""Elements, reference lists and rules."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from airflow_nova.control.projects.snapshots import Snapshot, entry_of
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import Saved
from airflow_nova.nova_views.governance.entries import add_collection, compiles, patched, save
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Message, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.elements import Binding, Element, ElementVersion
from airflow_nova.resources.recipe.rules import STANDARD_RULES, ReferenceList, Rule, default_rules

operations = Operations()
ElementNames = Annotated[list[str], Field(min_length=1, description="The elements' names.")]


class ElementDetail(Model):
    element: dict[str, Any]
    """With its earlier versions under `history`."""
    fed_by: dict[str, str]
    """By source, the column that is mapped to it."""
    rules: list[dict[str, Any]]
    """In the order in which they run."""


class StandardRules(Model):
    rules: dict[str, Any]


add_collection(
    operations,
    "elements",
    "element",
    ElementVersion,
    "An element is one clean field of the project's dictionary, and becomes a column of the targets, such as "
    '{"email": {"type": "varchar", "rules": ["required", "email"]}}. Types are varchar, boolean, integer, '
    "bigint, real, double, decimal(p,s), date, time, timestamp and timestamp with time zone. Each later "
    "change makes a new version.",
    check=compiles,
)
add_collection(
    operations,
    "lists",
    "list",
    ReferenceList,
    'A reference list is the allowed values, such as {"countries": {"values": ["DE", "FR"], "aliases": '
    '{"Germany": "DE"}}}. An element or a rule names it under `list`.',
)
add_collection(
    operations,
    "rules",
    "rule",
    Rule,
    "A rule checks or cleans one cell, called `value`, in Trino's SQL or in Python, such as "
    '{"adult": {"valid": "value >= 18", "message": "is a minor"}}. It runs once attach_rule has put it on an '
    "element. list_standard_rules has those that need no definition.",
    check=compiles,
)


@operations.add("GET", BRANCH + "/elements/{name}")
def get_element(call: Call, name: str) -> ElementDetail:
    """One element with its versions, its bindings, the columns that feed it, and its rules in order."""
    recipe = call.services.projects.commits.open(call.caller, call.at).recipe
    return ElementDetail(
        element=entry_of(recipe.elements, "element", name).model_dump(mode="json"),
        fed_by={
            source: column
            for source, mappings in recipe.mappings.items()
            for column, mapping in mappings.items()
            if mapping.element == name
        },
        rules=[
            {"name": key, **rule.model_dump(exclude_defaults=True)} for key, rule in recipe.rules_of(name)
        ],
    )


@operations.add("POST", BRANCH + "/targets/{target}/bindings")
def bind_elements(
    call: Call,
    target: str,
    bindings: Annotated[dict[str, Binding | None], Field(min_length=1)],
    message: Message = "",
) -> Saved:
    """Say in which table and column of a target each element lands, by element. Null removes a binding.

    Not needed for a target with a `table`, where each unbound element lands under its own name.
    """

    def change(head: Snapshot) -> Delta:
        elements = {}
        for name, binding in bindings.items():
            unbound = patched(
                entry_of(head.tree.get("elements", {}), "element", name), {"bindings": {target: None}}
            )
            elements[name] = patched(
                unbound, {"bindings": {target: binding.model_dump(mode="json") if binding else None}}
            )
        return {"elements": elements}

    return save(call, change, message)


@operations.add("GET", "/standard-rules")
def list_standard_rules(call: Call) -> StandardRules:
    """The rules that any element may name without the recipe defining them."""
    return StandardRules(
        rules={name: rule.model_dump(exclude_defaults=True) for name, rule in STANDARD_RULES.items()}
    )


@operations.add("POST", BRANCH + "/rules/{rule}/attach")
def attach_rule(
    call: Call,
    rule: str,
    elements: ElementNames,
    position: Annotated[int, Field(ge=0, le=100, description="0 runs it first. Last when omitted.")] = 100,
    message: Message = "",
) -> Saved:
    """Run a rule on these elements, whichever source feeds them. Rejected rows go to the invalid set."""

    def with_rule(element: Element) -> list[str]:
        others = [name for name in element.rules if name != rule]
        return [*others[:position], rule, *others[position:]]

    return _set_rules(call, elements, with_rule, message, rule)


@operations.add("POST", BRANCH + "/rules/{rule}/detach")
def detach_rule(call: Call, rule: str, elements: ElementNames, message: Message = "") -> Saved:
    """Stop running a rule on these elements."""
    return _set_rules(
        call, elements, lambda element: [name for name in element.rules if name != rule], message, rule
    )


@operations.add("POST", BRANCH + "/default-rules")
def attach_default_rules(call: Call, elements: ElementNames | None = None, message: Message = "") -> Saved:
    """Put the cleaning rules that suit its type in front of each element's own. All elements when omitted."""

    def with_defaults(element: Element) -> list[str]:
        return [*(name for name in default_rules(element.type) if name not in element.rules), *element.rules]

    return _set_rules(call, elements, with_defaults, message)


def _set_rules(
    call: Call,
    names: list[str] | None,
    rules: Callable[[Element], list[str]],
    message: str,
    rule: str | None = None,
) -> Saved:
    def change(head: Snapshot) -> Delta:
        if rule is not None:
            entry_of(STANDARD_RULES | head.recipe.rules, "rule", rule)
        elements = {
            name: entry_of(head.recipe.elements, "element", name) for name in names or head.recipe.elements
        }
        return {
            "elements": {
                name: head.tree["elements"][name] | {"rules": rules(each)} for name, each in elements.items()
            }
        }

    return save(call, change, message, compiles)
