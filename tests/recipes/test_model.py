import subprocess
import sys

import pytest

from airflow_nova.resources.recipe import Element, Recipe
from airflow_nova.resources.recipe.checks import recipe_gaps, recipe_problems
from airflow_nova.resources.recipe.graph import assemble_chain
from airflow_nova.resources.recipe.library import node_library
from airflow_nova.resources.recipe.rules import STANDARD_RULES, default_rules
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.runtime.recipe.inspection import compile_problems
from tests.recipes.running import TARGET, recipe_of

RULES = {"kind": "processing_rules", "inputs": ["a"]}
SAVE = {"kind": "structured_load", "inputs": ["r"], "params": {"target": "clean"}}
PYTHON = {"python": "def rule(value):\n    return True, value, ''"}


def same(inputs):
    return {"kind": "deduplication", "inputs": inputs}


@pytest.mark.parametrize(
    ("elements", "keys", "expected"),
    [
        ("x: {rules: [emial]}", {}, "elements.x.rules[0]: no rule is named emial; did you mean email?"),
        ("x: {list: l}", {}, "elements.x.list: no list is named l"),
        ("x: {bindings: {other: {}}}", {}, "no target is named other"),
        ("x: {}", {"mappings": {"b": {"c": "x"}}}, "mappings.b: no source is named b"),
        ("x: {}", {"mappings": {"a": {"c": "x", "d": "x"}}}, "'c' feeds x already"),
        (
            "x: {}",
            {"nodes": {"s": SAVE | {"inputs": ["a"]}}},
            "a gives raw, but structured_load takes records",
        ),
        ("x: {}", {"nodes": {"r": RULES, "s": SAVE, "d": same(["s"])}}, "s gives lake, but deduplication"),
        ("x: {}", {"nodes": {"d": same(["e"]), "e": same(["d"])}}, "the links form a cycle"),
        ("x: {}", {"nodes": {"r": RULES, "s": SAVE, "t": SAVE}}, "s saves to clean already"),
        ("x: {}", {"nodes": {"r": RULES, "s": SAVE | {"kind": "document_load"}}}, "use structured_load"),
        ("x: {}", {"nodes": {"d": same([]) | {"params": {"kep": "last"}}}}, "params.kep: unknown key"),
        ("x: {}", {"nodes": {"d": {"kind": "dedup"}}}, "no kind of node is named dedup"),
        ("x: {}", {"targets": TARGET | {"twin": TARGET["clean"]}}, "clean writes the table t too"),
        ("{x: {bindings: {clean: {}}}, y: {bindings: {clean: {column: x}}}}", {}, "x lands in t.x too"),
        ("x: {}", {"policies": {"p": {"source": "b", "rowFilter": "x = 1"}}}, "no source is named b"),
    ],
)
def test_problems_name_their_key(elements, keys, expected):
    [problem] = recipe_problems(recipe_of(elements, **keys))
    assert expected in str(problem)


def test_an_unfinished_recipe_has_gaps_and_no_problems():
    whole, steps = recipe_of("x: {}").model_dump(), []
    for count in range(5):
        keys = ["sources", "elements", "mappings", "targets"][:count]
        recipe = Recipe.model_validate({key: whole[key] for key in keys})
        assert recipe_problems(recipe) == []
        steps += [gap.key for gap in recipe_gaps(recipe)]
    assert steps == ["sources", "elements", "mappings", "targets"]


def test_a_revision_keeps_the_version_before():
    first = Element(definition="old")
    second = first.revised({"definition": "new", "list": "l"})
    assert (second.version, second.allowed, second.history["1"].definition) == (2, "l", "old")
    assert second.revised({"definition": "new"}) is second
    assert Element.model_validate(second.model_dump(mode="json", exclude_defaults=True)) == second


def test_assembling_joins_the_chain_that_leads_to_the_target():
    sources = {"a": {"from": {"files": "a.csv"}}, "b": {"lake": "warehouse.s.b"}}
    targets = TARGET | {"db": {"to": {"connection": "dwh", "schema": "public"}, "table": "t"}}
    recipe = recipe_of("x: {}", ("deduplication", {}), sources=sources, targets=targets)
    joined = assemble_chain(assemble_chain(recipe, "a", "db"), "b", "clean")
    assert recipe_problems(joined) == []
    assert joined.nodes["save_db"].kind == "relational_load"
    assert assemble_chain(joined, "b", "clean") == joined
    task = RecipeTask(project="p", recipe=joined, sandbox="x")
    assert (task.connections, list(map(str, task.reads))) == (["dwh"], ["warehouse.s.b"])
    assert [table.table for table in task.writes] == [
        f"{name}_sandbox_x" for name in ("t", "p_a_invalid", "p_b_invalid")
    ]


def test_only_an_attached_python_rule_is_code():
    attached, idle = (recipe_of(each, rules={"py": PYTHON}) for each in ("x: {rules: [py]}", "x: {}"))
    assert [RecipeTask(project="p", recipe=each).runs_code for each in (attached, idle)] == [True, False]


def test_a_recipe_may_not_overwrite_its_source():
    recipe = recipe_of("x: {}", sources={"a": {"lake": "warehouse.s.t"}})
    assert "is a source too" in str(RecipeTask(project="p", recipe=recipe).problems())


def test_the_library_describes_a_registered_kind():
    kind = {
        "params": {"of": {"type": "column"}, "by": {"type": "integer", "default": 2}},
        "valid": ":of > :by",
    }
    row = node_library(Recipe.model_validate({"kinds": {"over": kind}}))["over"].describe()
    assert (row["role"], row["input"], row["params"]["required"]) == ("transform", "records", ["of"])


@pytest.mark.parametrize(
    "kind", ["varchar", "bigint", "decimal(9,2)", "date", "timestamp with time zone", "time"]
)
def test_the_default_rules_compile_for_their_type(kind):
    assert set(default_rules(kind)) <= STANDARD_RULES.keys()
    assert compile_problems(recipe_of({"x": {"type": kind, "rules": default_rules(kind)}})) == []


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"valid": "value >"}, "near"),
        ({"valid": "length(value)"}, "A condition is needed"),
        ({"valid": "other = 'x'"}, "'other' cannot be resolved"),
        ({"value": "value FROM warehouse.s.t"}, "One expression"),
        ({"valid": "value IN (SELECT x FROM warehouse.s.t)"}, "cannot hold a query"),
        ({"value": "current_setting('temp_directory')"}, "current_setting"),
        ({"value": "max(value)"}, "ggregate"),
        ({"python": "def rule(value:"}, "line 1"),
        ({"python": "def check(value): pass"}, "define `def rule"),
    ],
)
def test_a_rule_that_cannot_compile_is_named(rule, expected):
    [problem] = compile_problems(recipe_of("x: {}", rules={"r": rule}))
    assert problem.path[:2] == ("rules", "r")
    assert expected in problem.message


def test_a_registered_kind_may_use_only_its_parameters():
    kinds = {"k": {"params": {"a": {}}, "columns": {"c": ":a || :b"}}}
    [problem] = compile_problems(Recipe.model_validate({"kinds": kinds}))
    assert str(problem).startswith("kinds.k.columns.c: No parameter is named b")


def test_the_server_imports_recipes_without_arrow():
    code = "import sys, airflow_nova.runtime.recipe.inspection; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
