"""Fills a home and writes it down, with what its server answered.

In a checkout of a release: `python -m tests.released.record FOLDER`.
"""

import base64
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.bundles import write_bundle
from tests.support.nova import running_server

KEY = base64.urlsafe_b64encode(bytes(32))
SECRET = {"user": "reader", "password": "sealed-by-a-release"}
MAIN = {"project": "people", "branch": "main"}
NIGHTLY = {"namespace": "nova", "name": "nightly"}
QUESTIONS = [
    ("connections_list", {}),
    ("pipelines_spec", NIGHTLY | {"name": "by-hand"}),
    ("pipelines_run_results", NIGHTLY | {"run_id": "first"}),
    ("policies_list", {}),
    ("governance_query_elements", MAIN),
    ("governance_query_elements", MAIN | {"branch": "draft"}),
    ("governance_query_mappings", MAIN | {"source": "crm"}),
    ("governance_query_targets", MAIN),
    ("governance_sample_source", MAIN | {"name": "crm"}),
    (
        "connections_group_break_glass",
        {"group": "data", "name": "shop"},
        None,
        {"reason": "to see that it still opens"},
    ),
]


def write_key(home):
    (home / "secret.key").write_bytes(KEY)


def nightly(factor):
    load = {"from": {"files": "data/*.csv"}, "to": {"schema": "old"}, "write": "append"}
    total = f"SELECT sum(n) * {factor} AS n FROM old.items"
    return {
        "name": "nightly",
        "schedule": {"cron": "0 3 29 2 *", "timezone": "Europe/Berlin"},
        "options": {"retries": 0},
        "tasks": [
            {"name": "load", "ingest": load},
            {"name": "total", "sql": total, "into": {"table": "warehouse.old.total"}},
            {
                "name": "check",
                "quality": [{"table": "warehouse.old.items", "unique": ["code"], "severity": "warn"}],
            },
        ],
    }


def fill(server, bundle):
    call = server.client.call
    for factor in (1, 10):
        files = {"data/items.csv": "code,n\n0042,1\n0042,2\n"}
        server.deploy(
            write_bundle(bundle, [nightly(factor)], files, bundle={"name": "old", "ownerGroup": "data"})
        )
    assert server.finished("nightly", server.trigger("nightly", dag_run_id="first")) == "success"
    call("pipelines_create", body={"name": "by-hand", "ownerGroup": "data", "sql": "SELECT 1"})
    ours = {"scope": "group", "ownerGroup": "data"}
    call(
        "connections_create",
        body=ours | {"name": "drop", "type": "folder", "config": {"path": "/srv/drop"}, "secret": {}},
    )
    call("connections_create", body=ours | {"name": "shop", "type": "generic", "secret": SECRET})
    call("saved_queries_create", body={"title": "Total", "sql": "TABLE old.total"})
    policy = {"tables": ["warehouse.hr.staff"], "rowFilter": "region = ${caller.region}"}
    call("policies_put", {"name": "staff"}, body=policy | {"masks": [{"columns": ["ssn"]}]})
    call("governance_create_project", body={"name": "people"})
    call(
        "governance_upload_file",
        MAIN,
        body={"name": "c.csv", "source": "crm", "text": "E-Mail\na@example.com"},
    )
    call("governance_add_elements", MAIN, body={"entries": {"email": {"rules": ["email"]}}})
    call("governance_add_mappings", MAIN | {"source": "crm"}, body={"mappings": {"E-Mail": "email"}})
    call(
        "governance_add_targets",
        MAIN,
        body={"entries": {"clean": {"to": {"schema": "silver"}, "table": "people"}}},
    )
    call("governance_create_branch", {"project": "people"}, body={"name": "draft"})
    call("governance_add_elements", MAIN | {"branch": "draft"}, body={"entries": {"city": {}}})


def record(folder, scratch):
    home = scratch / "home"
    home.mkdir()
    write_key(home)
    with running_server(home) as server:
        fill(server, scratch / "bundle")
        answers = [{"call": each, "answer": server.client.call(*each)} for each in QUESTIONS]
    del answers[-1]["answer"]["readAt"]  # The time of asking.
    files = sorted(path for path in (home / "objects").rglob("*") if path.is_file())
    objects = {str(path.relative_to(home / "objects")): path.read_text() for path in files}
    folder.mkdir()
    with closing(sqlite3.connect(home / "store.db")) as store:
        (folder / "store.sql").write_text("\n".join(store.iterdump()) + "\n")
    for name, content in (("objects", objects), ("answers", answers)):
        (folder / f"{name}.json").write_text(json.dumps(content, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]), Path(scratch))
