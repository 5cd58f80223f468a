import pytest

from airflow_nova.control.reports import service
from airflow_nova.control.reports.templates import template_faults
from airflow_nova.control.workers import Limits
from airflow_nova.resources.recipe import Report
from tests.projects.support import MAIN
from tests.reports.support import add, refusal


def rendered(api, template, sql="SELECT * FROM s.people ORDER BY spent", status=200):
    name = add(api, "reports", sql=sql, template=template)
    answer = api("ann", f"POST {MAIN}/reports/{name}/render", status)
    return answer["html"].partition("</title>\n")[2] if status == 200 else answer["error"]


def test_data_stays_text_and_decimals_add_up(api):
    template = "<i>{{ rows[0].name }}</i> {{ rows | sum(attribute='spent') }}"
    assert rendered(api, template) == "<i>&lt;b&gt;O&#39;Bob&lt;/b&gt;</i> 17.30"
    assert rendered(api, "{{ rows[0].items }}[{{ rows[0].a }}]", "SELECT 4 AS items, NULL AS a") == "4[]"


def test_the_page_is_sandboxed(api):
    report = {"title": "</title>", "template": "{{ rows[0].a }}", "params": {"a": {}}}
    name = add(api, "reports", sql="SELECT :a AS a", **report)
    page = api._client.get(f"/api{MAIN}/reports/{name}/page?a=<p>", headers={"Authorization": "Bearer ann"})
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    assert page.headers["content-security-policy"].startswith("sandbox; default-src 'none';")
    assert "default-src 'none'" in page.text
    assert page.text.endswith("<title>&lt;/title&gt;</title>\n&lt;p&gt;")


@pytest.mark.parametrize(
    ("template", "fault"),
    [
        ("a\n{{ title }", "line 2:10: unexpected '}'"),
        ("{% for row in rows %}\n", "line 1: Unexpected end of template"),
        ("\n{% fro x %}", "line 2:4: Encountered unknown tag 'fro'"),
        ("{{ title | uper }}", "line 1:12: there is no filter 'uper'; did you mean upper?"),
        ("{{ name }}", "line 1:4: nothing is named name"),
        ("{{ params.a }}", "line 1:11: there is no parameter 'a'"),
        (
            "{% for r in rows | reverse %}\n {{ r.nmae }}{% endfor %}",
            "line 2:7: the query returns no column 'nmae'; did you mean name?",
        ),
        ("{% set r = rows | first %}{{ r['x'] }}", "line 1:33: the query returns no column 'x'"),
        ("{{ rows | sum(attribute='x') }}", "line 1:26: the query returns no column 'x'"),
        ("{{ title | safe }}", "line 1:12: data always stays text"),
        ("{% autoescape false %}{% endautoescape %}", "line 1: data is always escaped"),
        ("{% filter striptags %}{{ title }}{% endfilter %}", "line 1: a `filter` block"),
        ("{% set a | striptags %}{{ title }}{% endset %}", "line 1: a `set` block"),
        ("{% call title.format() %}{% endcall %}", "line 1: a `call` block"),
        ("{% include 'other' %}", "line 1: a report is one template"),
        ("{{" + "9" * 5000 + "}}", "a number in the template"),
        ("{{" + "(" * 9000, "the template is nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_has_its_place(template, fault):
    [found] = template_faults(Report(sql="x", template=template), ["name"])
    assert found.startswith(fault)


def test_sound_templates_have_no_fault():
    template = """{% macro cell(r) %}{{ r.other }}{% endmacro %}{% if rows %}{% set n = 1 %}{% endif %}{{ n }}
    {% for group in rows | groupby('name') %}{{ group.grouper }}{{ loop.index }}{% endfor %}
    {% for row in rows %}{% for value in row.values() %}{{ value }}{% endfor %}{% endfor %}{{ range(2) }}"""
    assert template_faults(Report(sql="x", template=template), ["name"]) == []


def test_a_missing_column_is_found_at_save_or_else_when_rendered(api):
    template = "{% for row in rows %}{{ row.nmae }}{% endfor %}"
    expected = "template: line 1:29: the query returns no column 'nmae'; did you mean name?"
    assert expected in refusal(api, "reports", sql="SELECT name FROM s.people", template=template)
    assert expected in rendered(api, template, "SELECT * FROM s.people WHERE false", 400)
    hidden = "{% macro cell(r) %}\n{{ r.nmae }}{% endmacro %}\n{{ cell(rows[0]) }}"
    error = rendered(api, hidden, status=400)
    assert all(part in error for part in ("line 2:", "'nmae'", "the query returns name, country"))


def test_a_template_is_confined(api, monkeypatch):
    assert "unsafe" in rendered(api, "{{ title.__class__ }}", status=400)
    assert "5,000,000 characters" in rendered(api, "{{ title * 1000000 }}", status=400)
    many = "SELECT 1 AS one FROM UNNEST(sequence(1, 101)) a(x), UNNEST(sequence(1, 100)) b(y)"
    assert "more than 10,000 rows" in rendered(api, "x", many, 400)

    endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    name = add(api, "reports", sql="SELECT 1", template=endless)
    greedy = add(api, "reports", sql="SELECT 1", template="{% set held = 'x' * 300000000 %}" + endless)
    monkeypatch.setattr(service, "_LIMITS", Limits(seconds=1))
    assert "limit of 1 seconds" in api("ann", f"POST {MAIN}/reports/{name}/render", 400)["error"]
    monkeypatch.setattr(service, "_LIMITS", Limits(seconds=60, memory_bytes=200 * 2**20))
    assert "200 MiB of memory" in api("ann", f"POST {MAIN}/reports/{greedy}/render", 400)["error"]
