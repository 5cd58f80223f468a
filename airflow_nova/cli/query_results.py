"""The three ways in which `nova sql` gets its rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple

from airflow_nova.client import Client
from airflow_nova.errors import NovaError, SqlError
from airflow_nova.runtime.rows import json_rows

_POLL_SECONDS = 20


class Result(NamedTuple):
    columns: list[dict[str, str]]
    rows: Iterator[list[Any]]
    truncated: bool
    query_id: str | None
    stats: Mapping[str, Any] | None = None

    def has_more(self) -> bool:
        """Than have been read."""
        return self.truncated or next(self.rows, None) is not None


@contextmanager
def local_result(sql: str) -> Iterator[Result]:
    from airflow_nova.runtime.context import open_engine
    from airflow_nova.settings import Settings

    with open_engine(Settings.load()).execute(sql) as answer:
        rows = chain.from_iterable(json_rows(batch, answer.columns) for batch in answer.batches)
        yield Result(
            [column._asdict() for column in answer.columns], rows, False, answer.query_id, answer.stats
        )


@contextmanager
def whole_result(sql: str) -> Iterator[Result]:
    answer = Client().query(sql)
    yield Result(
        answer["columns"], iter(answer["rows"]), answer["truncated"], answer["query_id"], answer["stats"]
    )


@contextmanager
def held_result(sql: str, max_rows: int | None) -> Iterator[Result]:
    client = Client()
    # No wait yet: Ctrl-C can cancel the statement only once its id is known.
    statement = client.call("statements_submit", body={"sql": sql, "maxRows": max_rows, "waitSeconds": 0})
    path = {"id": statement["statementId"]}
    try:
        while statement["state"] in ("PENDING", "RUNNING"):
            statement = client.call("statements_get", path, {"waitSeconds": _POLL_SECONDS})
        if statement["state"] != "SUCCEEDED":
            raise SqlError(statement["error"])
        later = (
            client.call("statements_chunk_get", path | {"n": n})["rows"]
            for n in range(1, statement["chunks"])
        )
        rows = chain(statement["rows"], chain.from_iterable(later))
        yield Result(statement["columns"], rows, statement["truncated"], path["id"])
    finally:
        with suppress(NovaError):  # The server forgets it within the hour in any case.
            client.call("statements_cancel", path)
