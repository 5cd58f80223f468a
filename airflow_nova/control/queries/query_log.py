"""Reads the query log. A person sees their own lines, and an administrator everyone's."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Select, false, func, select
from sqlalchemy.orm import defer

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries import views
from airflow_nova.control.queries.views import epoch_ms
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import QueryRow
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.settings import DEFAULT_CATALOG

_Lines = Select[QueryRow, Any]
_PREVIEW_CHARACTERS = 300
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST_MS = epoch_ms(datetime(9999, 1, 1, tzinfo=UTC))


class LogQuery(BaseModel):
    scope: str = Field("mine", description="mine, team (always empty) or all (for administrators).")
    state: str = Field("", description="QUEUED (until it ends), FINISHED, FAILED or CANCELED, in any case.")
    warehouse: str = ""
    q: str = Field("", max_length=200, description="Text in the statement, or a query's id.")
    since: int | None = Field(None, alias="from", description="In milliseconds since 1970.")
    to: int | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$", description="The last page's `nextCursor`.")


@dataclass
class QueryLog:
    store: Store
    audit: Audit

    def search(self, caller: Caller, query: LogQuery) -> views.LogPage:
        lines = select(QueryRow, func.substr(QueryRow.sql, 1, _PREVIEW_CHARACTERS)).options(
            defer(QueryRow.sql)
        )
        lines = _filtered(_scoped(lines, caller, query.scope), query)
        with self.store.read() as session:
            found = session.execute(lines.order_by(QueryRow.number.desc()).limit(query.limit + 1)).all()
        items = [
            views.LogItem(
                **_common(row),
                sql=preview,
                wall_ms=_between(row.created_at, row.ended_at),
                output_rows=row.figures.get("output_rows"),
                error_code=row.error_code,
            )
            for row, preview in found[: query.limit]
        ]
        has_more = len(found) > query.limit
        return views.LogPage(
            items=items, next_cursor=str(found[query.limit - 1][0].number) if has_more else None
        )

    def detail(self, caller: Caller, query_id: str) -> views.LogDetail:
        with self.store.read() as session:
            row = session.scalar(select(QueryRow).where(_has_id(query_id)))
        if row is None or not (row.sub == caller.sub or caller.is_admin):
            raise NotFoundError("no such query")
        if row.sub != caller.sub:
            self.audit.record(caller, "query.read", row.id, owner=row.user)
        return views.LogDetail(
            **_common(row),
            sql=row.sql,
            sql_hash=hashlib.sha256(row.sql.encode()).hexdigest(),
            catalog=DEFAULT_CATALOG,
            schema_name=None,
            client_tags=[],
            started_at=epoch_ms(row.started_at) if row.started_at else None,
            ended_at=epoch_ms(row.ended_at) if row.ended_at else None,
            error=views.LogError(code=row.error_code, message=row.error) if row.error_code else None,
            timing=views.LogTiming(
                queued_ms=_between(row.created_at, row.started_at),
                planning_ms=row.figures.get("planning_ms"),
                execution_ms=_between(row.started_at, row.ended_at),
                cpu_ms=row.figures.get("cpu_ms"),
                wall_ms=_between(row.created_at, row.ended_at),
            ),
            data=views.LogData(**{name: row.figures.get(name) for name in views.LogData.model_fields}),
            tables_read=row.tables_read,
            tables_written=row.tables_written,
        )


def _scoped(lines: _Lines, caller: Caller, scope: str) -> _Lines:
    if scope in ("mine", ""):
        return lines.where(QueryRow.sub == caller.sub)
    if scope == "team":  # A query belongs to a person, and to none of their groups.
        return lines.where(false())
    if scope != "all":
        raise ConfigError(f"scope: found {scope[:80]!r}; use mine, team or all")
    caller.require_admin("read everyone's queries")
    return lines


def _filtered(lines: _Lines, query: LogQuery) -> _Lines:
    if state := query.state.upper():
        if state not in (states := get_args(views.LogState)):
            raise ConfigError(f"state: found {query.state[:80]!r}; use one of {', '.join(states)}")
        lines = lines.where(QueryRow.state == state)
    if query.warehouse:
        lines = lines.where(QueryRow.warehouse == query.warehouse)
    if "\0" in query.q:
        raise ConfigError("q: must not hold a NUL")
    if text := query.q.strip():
        lines = lines.where(_has_id(text) | QueryRow.sql.icontains(text, autoescape=True))
    if query.since is not None:
        lines = lines.where(QueryRow.created_at >= _moment(query.since))
    if query.to is not None:
        lines = lines.where(QueryRow.created_at < _moment(query.to + 1))
    return lines.where(QueryRow.number < int(query.cursor)) if query.cursor else lines


def _has_id(query_id: str) -> Any:
    return (QueryRow.id == query_id) | (QueryRow.engine_id == query_id)


def _moment(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=min(max(milliseconds, 0), _LATEST_MS))


def _between(start: datetime | None, end: datetime | None) -> int | None:
    return epoch_ms(end) - epoch_ms(start) if start and end else None


def _common(row: QueryRow) -> dict[str, Any]:
    same = ("id", "state", "user", "user_name", "warehouse", "source", "query_type")
    return {name: getattr(row, name) for name in same} | {"created_at": epoch_ms(row.created_at)}
