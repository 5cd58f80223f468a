"""A query's answer as a Vega-Lite chart."""

from __future__ import annotations

import base64
import json
import math
import re
from datetime import UTC, datetime
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

from airflow_nova.errors import ConfigError
from airflow_nova.resources.problems import closest

Kind = Literal["bar", "line", "area", "scatter", "pie"]
MOST_POINTS = 1000
# Under the bound of a tool's answer, which would cut points off.
_MOST_BYTES = 48_000
_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "real", "double", "decimal")
_MARKS: dict[Kind, dict[str, Any]] = {
    "bar": {"type": "bar"},
    "line": {"type": "line", "point": True},
    "area": {"type": "area"},
    "scatter": {"type": "point", "filled": True},
    "pie": {"type": "arc"},
}
_LESS = "group or filter it in the query"
# Charts are drawn as XML, which cannot hold these. Each gets its symbol, so that labels stay distinct.
_SYMBOLS = {code: 0x2400 + code for code in range(32)} | {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}
# Vega groups by label in a JavaScript object, and draws nothing if the object has that name by birth.
_INHERITED_NAME = re.compile(
    r"constructor|valueOf|to(Locale)?String|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__"
)
# Vega's own shortening can cut an emoji in half, and then fails.
_SHORT_LABELS = {
    "labelLimit": 0,
    "titleLimit": 0,
    "labelExpr": "replace(datum.label, regexp('^(.{30}).{2,}$', 'su'), '$1…')",
}


class Drawing(NamedTuple):
    kind: Kind
    x: str
    y: str
    series: str
    title: str


class _Channel(NamedTuple):
    name: str
    type: str
    values: list[Any]


def draw(drawing: Drawing, result: bytes) -> tuple[dict[str, Any], str | None]:
    """The specification and, with the extra `charts`, its PNG in base64. `result` is a `QueryResult`."""
    spec = _specification(drawing, json.loads(result))
    if len(json.dumps(spec, separators=(",", ":"), ensure_ascii=False).encode()) > _MOST_BYTES:
        raise ConfigError(f"the chart's data takes more than {_MOST_BYTES // 1000} kB; {_LESS}")
    if not find_spec("vl_convert"):
        return spec, None
    import vl_convert

    return spec, base64.b64encode(vl_convert.vegalite_to_png(spec, allowed_base_urls=[])).decode()


def _specification(drawing: Drawing, answer: dict[str, Any]) -> dict[str, Any]:
    if answer["truncated"]:
        raise ConfigError(f"the query gives more than the {MOST_POINTS:,} rows of a chart; {_LESS}")
    names = [column["name"] for column in answer["columns"]]
    others = [name for name in names if name not in (drawing.x, drawing.y, drawing.series)]
    if len(others) < (not drawing.x) + (not drawing.y):
        raise ConfigError("a chart needs a column for x and another for y; select both")
    wanted = {"x": drawing.x or others.pop(0), "y": drawing.y or others.pop(0), "series": drawing.series}
    are_labels = {"x": drawing.kind in ("bar", "pie"), "y": False, "series": True}
    channels = {key: _channel(key, name, answer, are_labels[key]) for key, name in wanted.items() if name}
    if (y := channels["y"]).type != "quantitative":
        raise ConfigError(f"y: {y.name[:80]} is not a number; name a column that is, or CAST it")
    if drawing.kind == "pie" and (drawing.series or any((value or 0) < 0 for value in y.values)):
        raise ConfigError("a pie has neither series nor negative values; draw bars instead")
    roles = {"x": "color", "y": "theta"} if drawing.kind == "pie" else {"x": "x", "y": "y", "series": "color"}
    points = zip(*(channel.values for channel in channels.values()), strict=True)
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        **({"title": _label(drawing.title)} if drawing.title else {}),
        "width": 600,
        "height": 360,
        # Vega reads a field's name as a path, so the columns' own names are only titles.
        "data": {"values": [dict(zip(channels, point, strict=True)) for point in points]},
        "mark": _MARKS[drawing.kind],
        "encoding": {roles[key]: _encoding(roles[key], key, channel) for key, channel in channels.items()},
        # Its descriptions for screen readers would build those titles into expressions.
        "config": {"aria": False},
    }


def _encoding(role: str, field: str, channel: _Channel) -> dict[str, Any]:
    more: dict[str, Any] = {
        "nominal": {"sort": None, "legend" if role == "color" else "axis": _SHORT_LABELS},
        "temporal": {"scale": {"type": "utc"}},
    }
    title = _label(channel.name[:80])
    return {"field": field, "type": channel.type, "title": title, **more.get(channel.type, {})}


def _channel(key: str, name: str, answer: dict[str, Any], are_labels: bool) -> _Channel:
    names = [column["name"] for column in answer["columns"]]
    if name not in names:
        raise ConfigError(f"{key}: the query returns no column {name[:80]!r}; {closest(name[:80], names)}")
    if names.count(name) > 1:
        raise ConfigError(f"{key}: two columns are named {name[:80]}; rename one with AS")
    index = names.index(name)
    kind, values = answer["columns"][index]["type"].partition("(")[0], [row[index] for row in answer["rows"]]
    if not are_labels and kind in _NUMBERS:
        return _Channel(name, "quantitative", [_number(value) for value in values])
    if not are_labels and (kind == "date" or kind.startswith("timestamp")):
        return _Channel(name, "temporal", [value and _moment(value) for value in values])
    return _Channel(name, "nominal", [_label(value) for value in values])


def _label(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{text}\N{ZERO WIDTH SPACE}" if _INHERITED_NAME.fullmatch(text) else text.translate(_SYMBOLS)


def _number(value: Any) -> float | None:
    number = float(value) if isinstance(value, str) else value
    return number if number is not None and math.isfinite(number) else None


def _moment(text: str) -> str:
    """In UTC, or the chart would depend on where it is drawn."""
    parts = text.split(" ")
    zone = parts[2] if len(parts) > 2 else "UTC"
    try:
        tzinfo = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
        moment = datetime.fromisoformat(" ".join(parts[:2])).replace(tzinfo=tzinfo).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ConfigError(f"x: {text} is outside the years 1 to 9999; filter it out") from None
    return moment.isoformat().replace("+00:00", "Z")
