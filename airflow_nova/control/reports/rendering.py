"""A report's template and its query's answer, as one HTML document."""

from __future__ import annotations

import json
import traceback
from collections.abc import Iterable, Mapping
from decimal import Decimal
from html import escape
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.recipe import Report

MOST_ROWS = 10_000
_MOST_CHARACTERS = 5_000_000
# A template's author is not its reader, so the page may not carry the reader's rows anywhere either.
CONTENT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
)
# The policy is in the document too, for when it is saved or embedded.
_HEAD = (
    '<!doctype html>\n<meta charset="utf-8">\n'
    f'<meta http-equiv="Content-Security-Policy" content="{CONTENT_POLICY}">\n'
)


def render(report: Report, title: str, values: Mapping[str, Any], result: bytes) -> str:
    """`result` is a `QueryResult` as JSON."""
    from airflow_nova.control.reports.sandbox import Sandbox
    from airflow_nova.control.reports.templates import placed, template_faults

    answer = json.loads(result)
    if answer["truncated"]:
        raise ConfigError(
            f"the query gives more than {MOST_ROWS:,} rows or 64 MiB, and a report on part of them would "
            "mislead; aggregate in the query, or give it a LIMIT"
        )
    columns = [column["name"] for column in answer["columns"]]
    if len({*columns}) < len(columns):
        raise ConfigError(f"sql: two columns are named {max(columns, key=columns.count)}; rename one with AS")
    if faults := template_faults(report, columns):
        raise ConfigError("; ".join(f"template: {fault}" for fault in faults))
    template = Sandbox().from_string(report.template)
    try:
        parts = template.generate(rows=_rows(answer), columns=columns, params=values, title=title)
        return f"{_HEAD}<title>{escape(title)}</title>\n{_joined(parts)}"
    except ConfigError:
        raise
    except Exception as error:  # A template is a program, and can fail in any way.
        frames = traceback.extract_tb(error.__traceback__)
        line = next((each.lineno for each in reversed(frames) if each.filename == "<template>"), None)
        advice = f"the query returns {', '.join(columns[:20])}, and NULL is `none`"
        message = f"{str(error)[:300] or type(error).__name__}; {advice}"
        raise ConfigError(f"template: {placed(report.template, line or 1, '', message)}") from None


def _rows(answer: dict[str, Any]) -> list[dict[str, Any]]:
    """Decimals, NaN and the infinities arrive as text, on which a template could not count."""
    rows = [
        dict(zip((each["name"] for each in answer["columns"]), row, strict=True)) for row in answer["rows"]
    ]
    for column in answer["columns"]:
        name, kind = column["name"], column["type"].partition("(")[0]
        if number := {"decimal": Decimal, "double": float, "real": float}.get(kind):
            for row in rows:
                row[name] = None if row[name] is None else number(row[name])
    return rows


def _joined(parts: Iterable[str]) -> str:
    kept, size = [], 0
    for part in parts:
        size += len(part)
        if size > _MOST_CHARACTERS:
            raise ConfigError(f"the report has more than {_MOST_CHARACTERS:,} characters; show less")
        kept.append(part)
    # A template can spell half a character, which no answer could carry.
    return "".join(kept).encode(errors="replace").decode()
