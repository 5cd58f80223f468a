"""A stand-in for BigQuery's `jobs.query`, over DuckDB. Google's client talks to it, without signing in."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import duckdb
import pytest
import sqlglot

from airflow_nova.resources.connection import Connection

_TYPES = {
    "BIGINT": "INT64",
    "INTEGER": "INT64",
    "VARCHAR": "STRING",
    "TIMESTAMP": "DATETIME",
    "BOOLEAN": "BOOL",
}
_CATALOG = f"""
    ATTACH ':memory:' AS acme; CREATE SCHEMA acme.shop; CREATE SCHEMA acme.catalog; USE acme.shop;
    CREATE VIEW catalog.tables AS FROM information_schema.tables WHERE table_schema = 'shop';
    CREATE VIEW catalog.columns AS SELECT 'NO' AS is_hidden, * REPLACE (MAP {_TYPES}[data_type] AS data_type)
        FROM information_schema.columns WHERE table_schema = 'shop'"""


def _wire(value):
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else value.isoformat() if hasattr(value, "isoformat") else str(value)


def _answer(database, sql):
    sql = re.sub(r"`shop`\.INFORMATION_SCHEMA", "catalog", sql)
    found = database.sql(sqlglot.transpile(sql, "bigquery", "duckdb")[0])
    rows = [{"f": [{"v": _wire(value)} for value in row]} for row in found.fetchall()]
    legacy = {"INT64": "INTEGER", "BOOL": "BOOLEAN"}
    kinds = (_TYPES.get(str(kind), "INT64") for kind in found.types)
    fields = [{"name": f"f{n}", "type": legacy.get(kind, kind)} for n, kind in enumerate(kinds)]
    return {
        "jobComplete": True,
        "queryId": "q",
        "schema": {"fields": fields},
        "rows": rows,
        "totalRows": len(rows),
    }


@contextmanager
def running_bigquery():
    from google.auth.credentials import AnonymousCredentials

    database = duckdb.connect()
    database.execute(_CATALOG)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            try:
                status, answer = 200, _answer(database, request["query"])
            except (duckdb.Error, sqlglot.ParseError) as error:
                status, answer = 400, {"error": {"message": str(error)}}
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "airflow_nova.providers.warehouses.drivers.bigquery.credentials_of",
            lambda _: AnonymousCredentials(),
        )
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        config = {"project": "acme", "dataset": "shop", "endpoint": f"http://127.0.0.1:{server.server_port}"}
        try:
            yield Connection(name="shop", type="bigquery", config=config, secret={}), database.execute
        finally:
            server.shutdown()
