"""Commits, branches and merges, through REST."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from airflow_nova.control.projects import history
from airflow_nova.control.projects.views import Address
from tests.projects.support import MAIN, PROJECT, caller

TRIAL = f"{PROJECT}/branches/trial"


def add(api, at, section, **entries):
    return api("ann", f"POST {at}/{section}", body={"entries": entries})


def change(api, at, element, **changes):
    return api("ann", f"PATCH {at}/elements/{element}", body={"changes": changes})


def elements(api, at, query=""):
    return api("ann", f"GET {at}/elements{query}")["entries"]


def merge(api, **body):
    return api("ann", f"POST {PROJECT}/merges", body={"source": "trial"} | body)


def merged(api, **body):
    assert merge(api, **body, confirm=merge(api, **body)["confirm"])["state"] == "done"


@pytest.fixture
def forked(api):
    add(api, MAIN, "lists", countries={"values": ["DE"]})
    add(api, MAIN, "elements", email={}, age={"type": "integer"})
    api("ann", f"POST {PROJECT}/branches", body={"name": "trial"})
    return api


def test_every_write_is_a_commit_with_its_author(api):
    first = add(api, MAIN, "elements", email={}, age={})["commit"]
    api(
        "sam",
        f"PATCH {MAIN}/elements/age",
        body={"changes": {"type": "integer"}, "message": "Ages are whole"},
    )
    assert change(api, MAIN, "age", type="integer")["changed"] == 0
    log = api("ann", f"GET {MAIN}/log")["commits"]
    assert [(each["author"], each["message"]) for each in log] == [
        ("sam", "Ages are whole"),
        ("ann", "Add elements email, age"),
        ("ann", "Create the project"),
    ]
    assert elements(api, MAIN, f"?commit={first}") == {"email": {}, "age": {}}
    assert api("ann", f"GET {MAIN}/diff")["changes"] == [
        {"path": "elements/age/type", "before": None, "after": "integer"}
    ]
    age = api("ann", f"GET {MAIN}/elements/age")["element"]
    assert (age["version"], age["history"]["1"]["type"]) == (2, "varchar")
    lines = api("admin", "GET /audit?action=project.commit&actor=sam")["events"]
    assert [line["detail"]["commit"] for line in lines] == [log[0]["id"]]


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        (f"PATCH {MAIN}/elements/age", {"changes": {"rules": ["emial"]}}, 400, "did you mean email?"),
        (f"PATCH {MAIN}/elements/age", {"changes": {"type": "number"}}, 400, "elements.age.type"),
        (f"PATCH {MAIN}/elements/agee", {"changes": {}}, 404, "did you mean age?"),
        (f"POST {MAIN}/elements", {"entries": {"age": {}}}, 409, "update_element"),
        (f"POST {MAIN}/elements", {"entries": {"Full Name": {}}}, 400, "lower-case letters"),
        (f"POST {MAIN}/sources", {"entries": {"s": {"from": {"connection": "hr"}}}}, 404, "connection"),
        (f"POST {MAIN}/sources", {"entries": {"s": {"from": {"files": "a.csv"}}}}, 400, "upload the file"),
        (
            f"POST {MAIN}/targets",
            {"entries": {"t": {"to": {"catalog": "no", "schema": "s"}}}},
            404,
            "catalog",
        ),
        (
            f"POST {MAIN}/uploads",
            {"name": "a.csv", "source": "s", "digest": "0" * 64},
            400,
            "upload it first",
        ),
        (f"POST {MAIN}/uploads", {"name": "a.csv", "base64": "%%"}, 400, "not base64"),
        (f"POST {MAIN}/uploads", {"name": "a.csv", "text": "x" * (3 * 2**20 + 1)}, 400, "at most 3 MiB"),
        (f"POST {MAIN}/runs", {}, 400, "there is no source"),
        (f"POST {PROJECT}/branches/trail/elements", {"entries": {"a": {}}}, 404, "did you mean trial?"),
        (f"DELETE {MAIN}", None, 400, "main cannot be deleted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_why_and_saves_nothing(forked, request_line, body, status, words):
    before = forked("ann", f"GET {MAIN}")
    assert words in forked("ann", request_line, status, body)["error"]
    assert forked("ann", f"GET {MAIN}") == before


def test_a_merge_joins_changes_to_one_element(forked):
    change(forked, TRIAL, "age", owner="sam")
    change(forked, TRIAL, "age", status="approved")
    change(forked, MAIN, "age", definition="In years")
    asked = merge(forked)
    assert [each["path"] for each in asked["changes"]] == ["elements/age/owner", "elements/age/status"]
    assert asked["changes"] == forked("ann", f"GET {TRIAL}/diff")["changes"]
    assert "owner" not in elements(forked, MAIN)["age"]
    merged(forked)
    wanted = {"type": "integer", "definition": "In years", "owner": "sam", "status": "approved", "version": 3}
    assert elements(forked, MAIN)["age"] == wanted
    assert len(forked("ann", f"GET {MAIN}")["head"]["parents"]) == 2
    # What was merged once is not merged again, over main's later change.
    change(forked, MAIN, "age", owner="ann")
    change(forked, TRIAL, "email", owner="sam")
    assert [each["path"] for each in merge(forked)["changes"]] == ["elements/email/owner"]


def test_conflicts_are_named_and_can_be_resolved(forked):
    change(forked, TRIAL, "age", type="bigint")
    change(forked, MAIN, "age", type="double")
    change(forked, TRIAL, "email", owner="sam")
    forked("ann", f"DELETE {MAIN}/elements/email")
    answer = merge(forked)
    assert (answer["state"], answer["confirm"]) == ("conflicts", None)
    assert {each["path"]: (each["source"], each["into"]) for each in answer["conflicts"]} == {
        "elements/age/type": ("bigint", "double"),
        "elements/email": ({"owner": "sam"}, None),
    }
    merged(forked, resolve={"elements/age/type": "into", "elements/email": "source"})
    assert {name: (each.get("type"), each.get("owner")) for name, each in elements(forked, MAIN).items()} == {
        "age": ("double", None),
        "email": (None, "sam"),
    }


def test_changes_that_are_invalid_together_conflict(forked):
    change(forked, TRIAL, "email", list="countries")
    forked("ann", f"DELETE {MAIN}/lists/countries")
    [conflict] = merge(forked)["conflicts"]
    assert conflict["path"] == "elements/email/list"
    assert "no list is named countries" in conflict["problem"]


def test_an_entry_that_is_invalid_only_when_merged_conflicts(forked):
    forked("ann", f"PATCH {TRIAL}/lists/countries", body={"changes": {"aliases": {"Germany": "DE"}}})
    forked("ann", f"PATCH {MAIN}/lists/countries", body={"changes": {"values": ["FR"]}})
    assert [each["path"] for each in merge(forked)["conflicts"]] == ["lists/countries"]


@pytest.mark.parametrize("moved", [MAIN, TRIAL])
def test_only_the_diff_that_was_shown_can_be_confirmed(forked, moved):
    change(forked, TRIAL, "age", owner="sam")
    shown = merge(forked)["confirm"]
    change(forked, moved, "email", owner="sam")
    again = merge(forked, confirm=shown)
    assert again["state"] == "needs-confirmation" and again["confirm"] != shown
    assert forked("ann", f"DELETE {TRIAL}?confirm={again['confirm']}")["state"] == "needs-confirmation"
    assert "owner" not in elements(forked, MAIN)["age"]


def test_deleting_and_restoring_ask_first(forked):
    commit = change(forked, TRIAL, "age", owner="sam")["commit"]
    asked = forked("ann", f"DELETE {TRIAL}")
    assert [each["path"] for each in asked["changes"]] == ["elements/age/owner"]
    forked("ann", f"DELETE {TRIAL}?confirm={asked['confirm']}")
    forked("ann", f"GET {TRIAL}", 404)
    asked = forked("ann", f"POST {MAIN}/restore", body={"commit": commit})
    forked("ann", f"POST {MAIN}/restore", body={"commit": commit, "confirm": asked["confirm"]})
    assert elements(forked, MAIN)["age"]["owner"] == "sam"
    asked = forked("ann", f"DELETE {PROJECT}")
    forked("ann", f"DELETE {PROJECT}?confirm={asked['confirm']}")
    assert forked("ann", "GET /governance/projects") == {"projects": []}
    assert forked.execute("SELECT name FROM pipelines WHERE deleted_at IS NULL") == []


def test_concurrent_writers_lose_nothing(api, monkeypatch):
    monkeypatch.setattr(history, "_COMMITS_PER_COPY", 7)
    commits = api.services.projects.commits

    def write(number):
        def next_element(head):
            return {"elements": {f"e{len(head.recipe.elements)}": {"owner": str(number)}}}

        return commits.edit(caller("ann"), Address("shop"), next_element).commit

    with ThreadPoolExecutor(8) as threads:
        made = list(threads.map(write, range(40)))
    assert sorted(int(each["owner"]) for each in elements(api, MAIN).values()) == list(range(40))
    with api.services.store.read() as session:
        stored = [history.read_tree(session, commit)["elements"] for commit in made]
    assert sorted(map(len, stored)) == list(range(1, 41))


def test_a_commit_stores_only_what_it_changed(api):
    add(api, MAIN, "elements", **{f"e{n}": {"definition": f"Element {n}"} for n in range(2000)})
    commit = change(api, MAIN, "e1000", owner="sam")["commit"]
    [(size,)] = api.execute(f"SELECT length(entries) FROM project_commits WHERE id = '{commit}'")
    assert size < 200
    assert len(elements(api, MAIN, "?limit=1000&offset=1500")) == 500
