import base64
import json
from typing import get_args
from xml.etree import ElementTree

import pytest
import vl_convert

from airflow_nova.control.reports import charts
from airflow_nova.errors import ConfigError
from tests.projects.support import in_process

LABEL, COLUMN = "<b>'\"&\\", "a.b[0]\"\\'"


def draw(columns, rows, kind="bar", truncated=False, x="", y="", series=""):
    types = [{"name": name, "type": kind} for name, kind in columns.items()]
    result = json.dumps({"columns": types, "rows": rows, "truncated": truncated}).encode()
    return charts.draw(charts.Drawing(kind, x, y, series, "<T>"), result)


@pytest.fixture(autouse=True)
def without_the_extra(monkeypatch):
    """In this process only."""
    monkeypatch.setattr(charts, "find_spec", lambda name: None)


def test_an_analyst_gets_a_picture_and_its_specification(api):
    sql = "SELECT country, sum(spent) AS spent FROM s.people GROUP BY 1 ORDER BY 1"
    with in_process(api, "ann", "/mcp/analyst") as tools:
        result = tools._portal.call(tools._client.call_tool, "draw_chart", {"sql": sql})
        assert "final tables" in tools.refused("draw_chart", sql="SELECT name, 1 FROM s.shop_a_invalid")
    points = result.structured_content["vegaLite"]["data"]["values"]
    assert points == [{"x": "DE", "y": 10.3}, {"x": "FR", "y": 7}]
    assert base64.b64decode(result.content[1].data).startswith(b"\x89PNG")


@pytest.mark.parametrize("kind", get_args(charts.Kind))
def test_labels_are_drawn_as_text(kind):
    spec, png = draw(
        {COLUMN: "varchar", "n": "double"},
        [[LABEL, 1], [None, 2], ["c", "NaN"], ["constructor", 5], ["\x01", 3], ["a" + "😀" * 99, 4]],
        kind,
    )
    drawn = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
    assert {LABEL, COLUMN, "<T>", "␁", "a" + "😀" * 29 + "…"} <= set(drawn.itertext()) and png is None


def test_moments_are_in_utc():
    rows = [[1, "2025-01-01 01:00:00.000 Europe/Berlin", 7], [2, "2025-01-01 00:00:00.000 -01:30", 8]]
    columns = {"n": "bigint", "at": "timestamp(3) with time zone", "shop": "integer"}
    spec, _ = draw(columns, rows, "line", x="at", series="shop")
    assert spec["data"]["values"] == [
        {"x": "2025-01-01T00:00:00Z", "y": 1, "series": "7"},
        {"x": "2025-01-01T01:30:00Z", "y": 2, "series": "8"},
    ]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"x": "n", "y": "label"}, "y: label is not a number"),
        ({"x": "lable"}, "did you mean label"),
        ({"series": "label"}, "another for y"),
        ({"kind": "pie"}, "negative"),
        ({"truncated": True}, "1,000 rows"),
        ({}, "48 kB"),
    ],
)
def test_a_chart_that_would_mislead_is_refused(options, error):
    with pytest.raises(ConfigError, match=error):
        draw({"label": "varchar", "n": "bigint"}, [["x" * 50, -1]] * 1000, **options)
