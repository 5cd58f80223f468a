import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.plan import plan_pipeline


def plan(*tasks):
    return plan_pipeline(Pipeline.model_validate({"name": "p", "ownerGroup": "g", "tasks": list(tasks)}))


def copy(name, source, target, **keys):
    return {
        "name": name,
        "sql": f"SELECT * FROM s.{source}",
        "into": {"table": f"warehouse.s.{target}"},
        **keys,
    }


def check(name, table):
    return {"name": name, "quality": [{"table": f"warehouse.s.{table}", "notNull": ["id"]}]}


LOAD = {"name": "load", "ingest": {"from": {"connection": "c"}, "to": {"schema": "s"}}}
CASES = {
    "a reader listed before its writer": ([check("c", "b"), copy("w", "a", "b")], {"c": ["w"], "w": []}),
    "a load of every table": ([copy("w", "a", "b"), LOAD], {"w": ["load"], "load": []}),
    "two loads into one schema": ([LOAD, LOAD | {"name": "more"}], {"load": [], "more": []}),
    "upkeep of a schema": (
        [{"name": "tidy", "optimize": ["warehouse.s.*"]}, copy("w", "a", "b"), LOAD],
        {"tidy": ["w", "load"], "w": ["load"], "load": []},
    ),
    "a check between two writers": (
        [copy("w1", "a", "t"), check("c", "t"), copy("w2", "b", "t")],
        {"w1": [], "c": ["w1"], "w2": ["w1", "c"]},
    ),
    "the declared order wins": (
        [copy("backup", "t", "old"), copy("w", "a", "t", dependsOn=["backup"])],
        {"backup": [], "w": ["backup"]},
    ),
    "a task that reads its own table": ([copy("w", "t", "t")], {"w": []}),
    "a change of a table that a load of every table brings": (
        [LOAD, check("raw", "t"), {"name": "tidy", "sql": "DELETE FROM s.t WHERE id < 0"}, check("c", "t")],
        {"load": [], "raw": ["load"], "tidy": ["load", "raw"], "c": ["tidy"]},
    ),
    "a rewrite of such a table": ([LOAD, copy("w", "t", "t")], {"load": [], "w": ["load"]}),
    "a new table beside those": (
        [LOAD, check("c", "b"), copy("w", "a", "b")],
        {"load": [], "c": ["w"], "w": ["load"]},
    ),
    "statements that write": (
        [
            {"name": "fill", "sql": 'INSERT INTO x.T (a) WITH u AS (SELECT 1 FROM "X".U) SELECT * FROM u'},
            {"name": "make", "sql": "CREATE TABLE warehouse.x.u AS SELECT 1 AS a"},
            {"name": "schema", "sql": "CREATE SCHEMA IF NOT EXISTS warehouse.x"},
        ],
        {"fill": ["make", "schema"], "make": ["schema"], "schema": []},
    ),
}


@pytest.mark.parametrize(("tasks", "expected"), CASES.values(), ids=CASES)
def test_inferred_order(tasks, expected):
    result = plan(*tasks)
    assert (result.problems, result.upstream) == ([], expected)


@given(st.permutations(range(6)))
def test_a_chain_is_found_in_any_listed_order(order):
    upstream = plan(*(copy(f"t{n}", f"a{n}", f"a{n + 1}") for n in order)).upstream
    assert upstream == {f"t{n}": [f"t{n - 1}"] if n else [] for n in order}


@pytest.mark.parametrize(
    "tasks",
    [
        [copy("x", "a", "b"), copy("y", "b", "a")],
        [copy("x", "a", "b", dependsOn=["y"]), copy("y", "c", "d", dependsOn=["x"])],
    ],
)
def test_a_cycle_is_named(tasks):
    [problem] = plan(*tasks).problems
    assert "wait for each other: x -> y -> x" in problem.message
