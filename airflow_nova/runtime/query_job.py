"""One statement, in a worker of the server's pool."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from airflow_nova.governance.access import Identity
from airflow_nova.runtime.rows import json_rows
from airflow_nova.settings import Settings


def run_query(settings: Settings, identity: Identity, source: str, sql: str, most: int) -> Iterator[Any]:
    from airflow_nova.runtime.lakehouse import open_engine

    with open_engine(settings, identity, source).execute(sql) as answer:
        rows = (row for batch in answer.batches for row in json_rows(batch))
        kept = list(islice(rows, most))
        yield {
            "columns": [column._asdict() for column in answer.columns],
            "rows": kept,
            "row_count": len(kept),
            "truncated": next(rows, None) is not None,
            "query_id": answer.query_id,
            "stats": dict(answer.stats),
        }
