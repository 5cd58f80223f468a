"""A notice as a webhook's document, and as a Slack message."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from airflow_nova.control.notifiers.notices import Notice
from airflow_nova.control.routes import version_id
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import DeliveryRow

_GREEN, _AMBER, _RED, _BLUE, _GREY = "#2eb67d", "#ecb22e", "#e01e5a", "#36c5f0", "#868686"
_OUTCOMES = {
    "started": ("started", _BLUE),
    "completed": ("completed", _GREEN),
    "failed": ("failed", _RED),
    "partial": ("partly failed", _AMBER),
    "canceled": ("was canceled", _GREY),
    "paused": ("was paused", _GREY),
    "late": ("is late", _AMBER),
}
_TABLES_NAMED = 10
# Slack refuses a whole message if a field is longer than 2,000 characters.
_LONGEST_TEXT = 1500


def webhook_body(notice: Notice, pipeline: PipelineRow, delivery: DeliveryRow) -> dict[str, Any]:
    details = {
        "records": notice.records,
        "bytes": notice.bytes,
        "committed": notice.committed,
        "due_at": notice.due_at and _time(notice.due_at),
        "task": notice.task,
        "table": next(iter(notice.tables), None),
        "tables": notice.tables or None,
        "log_url": notice.log_url,
    }
    return {
        "schema_version": "1",
        "notifier_id": delivery.receiver,
        "delivery_id": delivery.id,
        "pipeline_id": pipeline.id,
        "pipeline_name": pipeline.display_name,
        "pipeline_version_id": version_id(pipeline.id, notice.version),
        "trigger_stream_sequence": str(delivery.number),
        "event": {"type": event_type(notice), "run_id": notice.run_id or "", "at": _time(notice.at)}
        | {key: value for key, value in details.items() if value is not None},
    }


def event_type(notice: Notice) -> str:
    return f"run.{notice.event}"


def slack_body(notice: Notice, pipeline: PipelineRow) -> dict[str, Any]:
    """Names go in `plain_text`, where Slack finds no mention, link or markup."""
    outcome, colour = _OUTCOMES[notice.event]
    headline = f"{pipeline.display_name} {outcome}"
    others = len(notice.tables) - _TABLES_NAMED
    facts = {
        "Run": notice.run_id or "never started",
        "Time": _time(notice.at),
        "Due": notice.due_at and _time(notice.due_at),
        "Records": None if notice.records is None else f"{notice.records:,}",
        "Bytes": None if notice.bytes is None else f"{notice.bytes:,}",
        "Committed": {True: "yes", False: "no", None: None}[notice.committed],
        "Task": notice.task,
        "Table": ", ".join(notice.tables[:_TABLES_NAMED]) + f" and {others:,} more" * (others > 0),
    }
    blocks: list[dict[str, Any]] = [
        {"type": "section", "text": _plain(headline)},
        {"type": "section", "fields": [_plain(f"{name}: {fact}") for name, fact in facts.items() if fact]},
    ]
    if notice.log_url:
        link = {"type": "mrkdwn", "text": f"<{_escaped(notice.log_url)}|Open the log>"}
        blocks.append({"type": "context", "elements": [link]})
    return {"attachments": [{"color": colour, "fallback": _escaped(headline), "blocks": blocks}]}


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": _escaped(text)[:_LONGEST_TEXT], "emoji": False}


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
