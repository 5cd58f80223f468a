import os
import signal
import subprocess
import sys
import threading
from datetime import date

import pytest

from airflow_nova.errors import DataError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.recipe import Recipe
from airflow_nova.runtime.enrichment.ledger import CALLS_AT_ONCE
from airflow_nova.runtime.lakehouse import open_engine
from airflow_nova.runtime.recipe import inspection
from airflow_nova.settings import Settings
from tests.knowledge.support import SALES, run_ok, said
from tests.projects.support import caller, in_process
from tests.recipes.running import TARGET, rows, run, write_files

FIRMS = "id,name,iban\n01,Baker Bread,DE11\n02,Volt Power,DE22\n"
SECTOR = {"prompt": "Which sector?", "choices": ["food", "energy"]}


def recipe(facts=None, **keys):
    enrichment = {"key": ["id"], "inputs": ["name"], "facts": facts or {"sector": SECTOR}, **keys}
    columns = {"id": {}, "sector": {}, "sector_confidence": {"type": "double"}, "sector_status": {}}
    return {
        "sources": {"a": {"from": {"files": "a.csv"}, "enrichment": enrichment}},
        "elements": columns,
        "mappings": {"a": {name: name for name in columns}},
        "targets": TARGET,
    }


def alone(whole):
    return {"sources": whole["sources"]}


def firms(count):
    return {"a.csv": "id,name\n" + "".join(f"{n},Firm {n}\n" for n in range(count))}


@pytest.fixture(autouse=True)
def sectors(model):
    def guess(question, schema):
        is_food = "Bread" in question["record"]["name"]
        return said(0.9 if is_food else 0.4, sector="food" if is_food else "energy")

    model.answer = guess


def test_only_new_and_changed_records_are_paid_for(model):
    run_ok(recipe(maxPerRun=1), {"a.csv": FIRMS})
    assert rows() == [("01", "food", 0.9, "unconfirmed"), ("02", None, None, "pending")]
    assert model.questions == [{"questions": {"sector": SECTOR}, "record": {"name": "Baker Bread"}}]
    run_ok(recipe(), {"a.csv": FIRMS.replace("DE11", "DE33")})
    run_ok(recipe(), {"a.csv": FIRMS}, sandbox="trial")
    assert rows("t_sandbox_trial") == rows() and len(model.requests) == 2
    run_ok(recipe(), {"a.csv": FIRMS.replace("Volt Power", "Volt Bread")})
    assert (rows("t", "sector"), len(model.requests)) == ([("food",), ("food",)], 3)


def test_a_killed_run_loses_only_the_calls_in_flight(model):
    answer, stuck, killed = model.answer, threading.Semaphore(0), threading.Event()

    def hang_after_twenty(question, schema):
        if int(question["record"]["name"].split()[1]) >= 20:
            stuck.release()
            killed.wait(60)
        return answer(question, schema)

    model.answer = hang_after_twenty
    code = f"from tests.knowledge.support import run_ok; run_ok({alone(recipe())}, {firms(30)})"
    script = f"import tests.recipes.running as r, itertools; r._RUNS = itertools.count(10**6); {code}"
    with subprocess.Popen([sys.executable, "-c", script]) as task:
        try:
            assert all(stuck.acquire(timeout=60) for _ in range(CALLS_AT_ONCE))
        finally:
            os.kill(task.pid, signal.SIGKILL)
    killed.set()
    run_ok(recipe(), firms(30))
    assert len(model.requests) == 30 + CALLS_AT_ONCE
    assert (
        len(rows("p_a_facts", schema="sources")) == rows("t", "sector_status").count(("unconfirmed",)) == 30
    )


def test_an_outage_keeps_what_was_answered_and_writes_no_target(model, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    answer = model.answer
    model.answer = lambda question, schema: 503 if "Volt" in str(question) else answer(question, schema)
    result = run(Recipe.model_validate(recipe()), {"a.csv": FIRMS})
    assert ("answered 503" in result.error, result.retryable, result.tables) == (True, True, [])
    assert rows("p_a_facts", "record", "value", schema="sources") == [("01", "food")]


def test_a_model_that_keeps_failing_stops_the_run_and_another_is_asked_again(model, monkeypatch):
    answer, model.answer = model.answer, lambda *_: said(sector="mining")
    assert "no usable answer for any of 16" in run(Recipe.model_validate(recipe()), firms(40)).error
    assert "must be one of food, energy" in rows("p_a_facts", "problem", schema="sources")[0][0]
    model.answer = answer
    run_ok(recipe(), firms(17))
    assert rows("t", "sector_status") == [("failed",)] * 16 + [("unconfirmed",)]
    monkeypatch.setenv("AIRFLOW__NOVA__MODEL_NAME", "better")
    run_ok(recipe(), firms(17))
    assert rows("t", "sector_status") == [("unconfirmed",)] * 17


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        ("id,name\n1,a\n1,b\n", {}, "1 rows repeat another's key (id)"),
        ("id,name\n,a\n", {}, "lacks its key (id)"),
        ("id,name,sector\n1,a,b\n", {}, "two columns named sector"),
        (FIRMS, {"inputs": ["nmae"]}, "nmae"),
    ],
)
def test_faults_are_found_before_the_model_is_paid(model, content, keys, message):
    assert message in run(Recipe.model_validate(recipe(**keys)), {"a.csv": content}).error
    assert not model.requests


@pytest.mark.parametrize(
    ("policy", "is_refused"),
    [
        ({"masks": [{"columns": ["name"]}]}, True),
        ({"rowFilter": "id = '01'"}, True),
        ({"masks": [{"columns": ["iban"]}]}, False),
        ({"masks": [{"columns": ["name"]}], "exempt": ["pipeline-sales"]}, False),
    ],
)
def test_a_model_gets_nothing_that_is_hidden_from_the_principal(model, api, policy, is_refused):
    governed = Recipe.model_validate(alone(recipe()) | {"policies": {"hide": policy}})
    error = run(governed, {"a.csv": FIRMS}, identity=SALES).error
    assert ("add pipeline-sales to the policy's `exempt`" in str(error), bool(error)) == (
        is_refused,
        is_refused,
    )
    assert len(model.requests) == (0 if is_refused else 2)


def test_a_preview_types_its_facts_and_keeps_nothing(model):
    facts = {"open": {"prompt": "?", "type": "boolean"}, "founded": {"prompt": "?", "type": "date"}}
    reach = inspection.Reach(Settings.load(), MACHINE_OWNER, files=write_files({"a.csv": FIRMS}))
    typed = Recipe.model_validate(alone(recipe(facts)))
    assert inspection.sample_source(typed, "a", reach).rows[0][3:] == [None] * 6
    model.answers = [
        said(open=True, founded="1999"),
        said(7, open=True, founded=None),
        said(open=True, founded="1999-12-31"),
    ]
    [row] = inspection.preview_enrichment(typed, "a", reach, 1).rows
    assert row[3:] == [True, 0.8, "unconfirmed", str(date(1999, 12, 31)), 0.8, "unconfirmed"]
    with pytest.raises(DataError, match="no usable answer"):
        inspection.preview_enrichment(typed, "a", reach, 1)
    assert not reach.settings.lake_dir.exists()


def test_people_confirm_and_correct_facts_and_no_run_undoes_that(model, api):
    main, facts = "/governance/projects/p/branches/main", "/governance/projects/p/sources/a/facts"
    api("ann", "POST /governance/projects", body={"name": "p"})
    api("ann", f"POST {main}/uploads", body={"name": "a.csv", "source": "a", "text": FIRMS})
    api("ann", f"POST {main}/sources/a/enrichment", 409)
    with in_process(api, "ann") as tools:
        tools(
            "update_source",
            project="p",
            name="a",
            changes={"enrichment": recipe()["sources"]["a"]["enrichment"]},
        )
        assert "no facts yet" in tools.refused("query_facts", project="p", name="a")
        run_ok(recipe(), {"a.csv": FIRMS}, identity=SALES)
        listed = tools("query_facts", project="p", name="a", status="unconfirmed")["facts"]
        assert [(each["record"], each["value"]) for each in listed] == [("02", "energy"), ("01", "food")]
        tools(
            "confirm_facts",
            project="p",
            name="a",
            facts=[{"record": "02", "fact": "sector", "value": "food"}],
        )
    for person, status, change in (
        ("ann", 400, {"value": "mining"}),
        ("ann", 404, {"record": "9"}),
        ("bob", 404, {}),
    ):
        api(
            person,
            f"POST {facts}",
            status,
            {"facts": [{"record": "01", "fact": "sector", "value": "food"} | change]},
        )

    run_ok(recipe({"sector": SECTOR | {"prompt": "Say again?"}}), {"a.csv": FIRMS.replace("Power", "Grid")})
    assert rows() == [("01", "food", 0.9, "unconfirmed"), ("02", "food", 1, "confirmed")]
    assert len(model.requests) == 3
    [confirmed] = api("sam", f"GET {facts}?status=confirmed")["facts"]
    assert (confirmed["value"], confirmed["confirmedBy"]) == ("food", "ann")

    run_ok(recipe() | {"policies": {"hide": {"masks": [{"columns": ["name"]}]}}}, {"a.csv": FIRMS})
    assert {each["value"] for each in api("sam", f"GET {facts}")["facts"]} == {None}
    api("sam", f"POST {facts}", 400, {"facts": [{"record": "01", "fact": "sector", "value": "food"}]})


def test_facts_about_a_lake_table_fall_under_its_policies(model, api):
    with open_engine(Settings.load(), MACHINE_OWNER, "test").execute("CREATE SCHEMA s"):
        pass
    create = "CREATE TABLE s.firms AS SELECT 1 AS id, 'Baker Bread' AS name"
    with open_engine(Settings.load(), MACHINE_OWNER, "test").execute(create):
        pass
    whole, policy = recipe(), {"tables": ["warehouse.s.firms"], "masks": [{"columns": ["name"]}]}
    whole["sources"]["a"] |= {"from": None, "lake": "warehouse.s.firms"}
    api("admin", "PUT /governance/policies/hide", body=policy)
    assert "exempt" in run(Recipe.model_validate(whole), identity=SALES).error
    assert not model.requests
    api("admin", "PUT /governance/policies/hide", body=policy | {"exempt": ["pipeline-sales"]})
    run_ok(whole, identity=SALES)
    both = "SELECT value, sector, id FROM sources.p_a_facts, s.t"
    with open_engine(Settings.load(), caller("sam").identity, "test").execute(both) as answer:
        assert answer.batches.read_all().to_pylist() == [{"value": None, "sector": None, "id": "1"}]
    assert rows("t", "sector") == [("food",)]
