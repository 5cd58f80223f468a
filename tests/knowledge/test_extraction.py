import re

import pytest

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import Identity
from airflow_nova.resources.recipe import Recipe
from airflow_nova.resources.recipe.checks import recipe_problems
from airflow_nova.resources.recipe.graph import assemble_chain
from airflow_nova.runtime.lakehouse import open_engine
from airflow_nova.runtime.recipe import inspection
from airflow_nova.settings import Settings
from tests.knowledge.support import run_ok, said
from tests.projects.support import MAIN
from tests.recipes.running import TARGET, Port, rejections, rows, run

PATTERNS = {"order_no": r"#(\w+)", "email": r"(\S+@\S+)", "city": r"in (\w+)"}


def recipe(cap=500, **elements):
    return {
        "sources": {"a": {"from": {"connection": "chat"}, "extraction": {"maxPerRun": cap}}},
        "elements": {"order_no": {"type": "bigint"}, "email": {"rules": ["email"]}, "sender": {}} | elements,
        "mappings": {"a": {"author": "sender"}},
        "targets": TARGET,
    }


@pytest.fixture
def port(slack, model):
    def extract(question, schema):
        text = question["record"]["text"]
        if "nonsense" in text:
            return said(order_no="1", email=None, table="warehouse.hr.salaries")
        found = {name: re.search(PATTERNS[name], text) for name in schema["properties"]}
        return said(**{name: match and match[1] for name, match in found.items()})

    model.answer = extract
    return Port({"chat": slack.connection})


def test_items_are_extracted_once_and_go_through_the_rules(slack, model, port):
    for text in ("#7 for ADA@example.com in Oslo", "thanks!", "#seven", "nonsense"):
        slack.post(text)
    assert "1 got no usable answer; see the column `problem`" in run_ok(recipe(), port=port)
    assert rows() == [(7, "ada@example.com", "U1")]
    assert sorted(each[1:] for each in rejections("text", "_nova_rule")) == [
        ("#seven", "type"),
        ("nonsense", "extraction"),
    ]
    assert len(model.requests) == 3 + 3

    slack.messages.clear()
    slack.post("#8", at=1_747_000_000)
    run_ok(recipe(), port=port)
    assert (sorted(rows("t", "order_no")), len(model.requests)) == ([(7,), (8,)], 7)


def test_a_changed_element_is_extracted_again_under_the_cap_and_history_stays(slack, model, port):
    slack.post("#1 in Oslo")
    slack.post("#2 in Bonn")
    run_ok(recipe(), port=port)
    changed = recipe(1, city={}, order_no={"type": "bigint", "definition": "After the #."})
    assert "1 wait for a later run, as `maxPerRun` is 1" in run_ok(changed, port=port)
    assert sorted(rows("t", "order_no")) == [(1,), (2,)]
    run_ok(changed, port=port)
    assert sorted(rows("t", "order_no", "city")) == [(1, "Oslo"), (2, "Bonn")]
    assert [list(each["questions"]) for each in model.questions[2:]] == [["city", "order_no"]] * 2
    assert rows("p_a_extractions", "name", schema="sources").count(("order_no",)) == 4
    run_ok(recipe(), port=port)
    assert len(model.requests) == 4


def test_a_mask_on_an_element_hides_the_texts_that_hold_it(slack, port, api):
    slack.post("#7 for ada@example.com")
    slack.post("#x for bob@example.com")
    run_ok(recipe() | {"policies": {"private": {"masks": [{"columns": ["email"]}]}}}, port=port)
    engine = open_engine(Settings.load(), Identity("ann", frozenset(["sales"])), "test")
    for table in ("s.t", "s.p_a_invalid", "sources.p_a_items", "sources.p_a_extractions"):
        with engine.execute(f"SELECT * FROM {table}") as answer:
            seen = answer.batches.read_all().to_pylist()
        assert seen and "example.com" not in str(seen), table
    with engine.execute("SELECT order_no FROM s.t") as answer:
        assert answer.batches.read_all().to_pylist() == [{"order_no": 7}]
    run_ok(recipe() | {"policies": {"own": {"rowFilter": "sender = ${caller.user}"}}}, port=port)
    with pytest.raises(SqlError, match="closed"), engine.execute("SELECT * FROM sources.p_a_extractions"):
        pass


def test_items_lead_only_to_their_own_kind_of_node(slack, model, port):
    slack.post("hello")
    whole = Recipe.model_validate(recipe())
    assert assemble_chain(whole, "a", "clean").nodes["extracted"].kind == "extracted_load"
    wrong = Recipe.model_validate(recipe() | {"nodes": {"n": {"kind": "processing_rules", "inputs": ["a"]}}})
    assert "put an extracted_load node between" in str(recipe_problems(wrong))
    reach = inspection.Reach(Settings.load(), Identity("nova", frozenset(), True), port.connections)
    points = {point.name: point.columns for point in inspection.data_points(whole, reach)}
    assert points["clean.t"] == {"order_no": "bigint", "email": "varchar", "sender": "varchar"}
    assert "hello" in inspection.sample_source(whole, "a", reach).rows[0]
    assert not model.requests


def test_a_changed_filter_reads_again_unless_that_would_lose_items(slack, model, port):
    def keywords(*words):
        changed = recipe()
        changed["sources"]["a"]["from"]["config"] = {"keywords": list(words)}
        return changed

    slack.post("#1 order")
    slack.post("#2 refund")
    run_ok(keywords("refund"), port=port)
    run_ok(keywords("order", "refund"), port=port)
    assert (sorted(rows("t", "order_no")), len(model.requests)) == ([(1,), (2,)], 2)
    assert "--reload p_a_items" in run(Recipe.model_validate(keywords("order")), port=port).error


def test_whoever_a_policy_binds_cannot_sample_the_texts(api):
    api(
        "ann",
        f"POST {MAIN}/uploads",
        body={"name": "a.csv", "source": "a", "text": "id,note\n1,ada@example.com\n"},
    )
    extraction = {"key": ["id"], "inputs": ["note"]}
    api("ann", f"PATCH {MAIN}/sources/a", body={"changes": {"extraction": extraction}})
    api("admin", f"POST {MAIN}/policies", body={"entries": {"private": {"masks": [{"columns": ["email"]}]}}})
    api("sam", f"GET {MAIN}/sources/a/sample", 403)
