import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from airflow_nova.control.reports.checks import prepared
from airflow_nova.errors import ConfigError
from airflow_nova.resources.recipe import Endpoint
from airflow_nova.resources.statements import read_query
from tests.projects.support import MAIN, PROJECT, in_process
from tests.reports.support import add, refusal


def call(api, name, status=200, person="ann", at=MAIN, **body):
    return api(person, f"POST {at}/endpoints/{name}/call", status, body)


def test_an_endpoint_is_versioned_and_bounded(api):
    sql = "SELECT name FROM s.people WHERE :country IS NULL OR country = :country ORDER BY spent LIMIT :top"
    params = {"country": {"optional": True}, "top": {"type": "integer", "default": 5}}
    name = add(api, "endpoints", sql=sql, params=params)
    assert call(api, name, params={"country": "DE", "top": 1})["rows"] == [["<b>O'Bob</b>"]]
    assert call(api, name, params={"country": "' OR true --"})["rows"] == []
    answer = call(api, name, limit=2)
    assert (len(answer["rows"]), answer["hasMore"]) == (2, True)
    assert "did you mean country?" in call(api, name, 400, params={"contry": "DE"})["error"]
    assert "0 or more" in call(api, name, 400, params={"top": -1})["error"]

    api("ann", f"PATCH {MAIN}/endpoints/{name}", 400, {"changes": {"params": {"top": None}}})
    api("ann", f"PATCH {MAIN}/endpoints/{name}", body={"changes": {"sql": "SELECT count(*) FROM s.people"}})
    assert call(api, name)["rows"] == [[3]]
    api("ann", f"DELETE {MAIN}/endpoints/{name}")
    call(api, name, 404)
    messages = [commit["message"] for commit in api("ann", f"GET {MAIN}/log")["commits"][:3]]
    assert messages == [f"{verb} endpoints {name}" for verb in ("Remove", "Change", "Add")]


def test_each_type_arrives_exactly(api):
    cases = [
        ("varchar", "a\\'\n:p0 ${x} é", "a\\'\n:p0 ${x} é"),
        ("boolean", True, True),
        ("integer", "-7", -7),
        ("bigint", -(2**63), -(2**63)),
        ("real", 0.5, 0.5),
        ("double", 1e-300, 1e-300),
        (
            "decimal(38,8)",
            "123456789012345678901234567890.00000001",
            "123456789012345678901234567890.00000001",
        ),
        ("date", "2025-03-31", "2025-03-31"),
        ("time", "14:30:00.000001", "14:30:00.000001"),
        ("timestamp", "2025-03-31T14:30:00.123456", "2025-03-31 14:30:00.123456"),
        ("timestamp with time zone", "2025-03-31T14:30:00+02:00", "2025-03-31 12:30:00.000000 UTC"),
    ]
    kinds, sent, expected = ({f"p{n}": case[part] for n, case in enumerate(cases)} for part in range(3))
    params = {key: {"type": kind, "optional": True} for key, kind in kinds.items()}
    name = add(api, "endpoints", sql="SELECT " + ", ".join(f":{key}" for key in kinds), params=params)
    assert call(api, name, params=sent)["rows"] == [list(expected.values())]
    assert call(api, name)["rows"] == [[None] * len(cases)]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(("integer", value) for value in (None, True, 1.5, 2**31, "1 OR 1")),
        *(("decimal(4,2)", value) for value in ("1.005", 100, "NaN", "1e999999999")),
        ("double", "nan"),
        ("real", 1e39),
        ("boolean", "maybe"),
        ("varchar", "a\0"),
        ("date", "2025-02-30"),
        ("timestamp", "2025-01-01T00:00:00Z"),
        ("timestamp", "2025-01-01T00:00:00.1234567"),
        ("timestamp with time zone", "2025-01-01T00:00:00"),
        ("timestamp with time zone", "0001-01-01T00:00:00+02:00"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(kind, value):
    with pytest.raises(ConfigError, match=r"params\.p: .*; give "):
        prepared(Endpoint(sql="SELECT :p", params={"p": {"type": kind}}), [], {"p": value})


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from([*"'\"\\;:()\n\r aU&", "--", "/*", "*/", ":from", "''"])).map("".join))
def test_no_value_changes_the_structure(text):
    sql = "SELECT ':from' AS \":from\", -:n /* :no */ FROM (VALUES 1) t(a) WHERE a=:from ORDER BY :n -- :no"
    endpoint = Endpoint(sql=sql, params={"from": {}, "n": {"type": "integer", "default": -1}})
    tree, plain = (read_query(prepared(endpoint, [], {"from": value})[0]) for value in (text, "x"))
    value = tree.args["where"].find(exp.Literal)
    assert value.this == text
    value.set("this", "x")
    assert tree == plain


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("DELETE FROM s.people", "found DELETE; write a SELECT"),
        ("SELECT 1; DROP TABLE s.people", "line 1:11: Expected one statement"),
        ("SELECT :p,\n  :p, 'open", "line 2:7: This string"),
        ("SELECT name\nFROM s.people WHERE name = :pp", "line 2:28: `params` has no pp; did you mean p?"),
        (
            "SELECT (SELECT 1 FROM s.shop_a_invalid)",
            "not one of the project's final tables: warehouse.s.people",
        ),
        ("SELECT * FROM people", "people needs its schema"),
        ("SELECT * FROM :p", "line 1:"),
        ("SELECT ?", "a parameter needs a name"),
        ("SELECT 1 LIMIT :p", "give it the type integer"),
    ],
)
def test_a_faulty_query_is_not_saved(api, sql, error):
    found = refusal(api, "endpoints", sql=sql, params={"p": {}})
    assert "endpoints.bad.sql: " in found and error in found


def test_others_call_only_what_main_shares_with_their_group(api):
    sql = "SELECT count(*) FROM s.people"
    private, unknown = add(api, "endpoints", sql=sql), call(api, "x", 404, "bob")
    assert call(api, private, 404, "bob") == unknown and "none of your groups" in unknown["error"]
    api("admin", f"POST {PROJECT}/branches", body={"name": "sharing"})
    branch = f"{PROJECT}/branches/sharing"
    call(api, add(api, "endpoints", branch, sql=sql, callers=["hr"]), 404, "bob", branch)

    shared = add(api, "endpoints", sql=sql, callers=["hr"], description="How many")
    with in_process(api, "bob", "/mcp/analyst?project=shop") as tools:
        listed = tools("list_endpoints_and_reports")
        assert listed == {"endpoints": {shared: {"description": "How many", "params": {}}}, "reports": {}}
        assert tools("call_endpoint", name=shared)["rows"] == [[3]]
        assert "none of your groups" in tools.refused("draw_chart", sql=sql)
    assert private not in call(api, "x", 404, "bob")["error"]
    call(api, private, 404, "bob")
    api("bob", f"GET {MAIN}/endpoints", 404)
    api("admin", f"DELETE {MAIN}/endpoints/{shared}")
    assert call(api, shared, 404, "bob") == unknown
