"""Each folder of `released` has the store and the objects of a home, and what that release answered."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.released.record import write_key
from tests.support.nova import running_server, wait_for

*OLDER, NEWEST = sorted(store.parent for store in Path(__file__).parent.glob("released/*/store.sql"))
RELEASES = [*(pytest.param(each, marks=pytest.mark.long) for each in OLDER), NEWEST]
SCOPE = {"bundle": "old", "target": "prod", "mode": "production", "ownerGroup": "data"}


def row_counts(home):
    with closing(sqlite3.connect(home / "store.db")) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: store.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


def trimmed(answer, recorded):
    """Without the fields that were added since."""
    if isinstance(answer, dict) and isinstance(recorded, dict):
        return {key: trimmed(value, recorded[key]) for key, value in answer.items() if key in recorded}
    if isinstance(answer, list) and isinstance(recorded, list) and len(answer) == len(recorded):
        return list(map(trimmed, answer, recorded))
    return answer


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_it_opens_whole_and_its_pipelines_run(release, tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as store:
        store.executescript((release / "store.sql").read_text())
    for key, text in json.loads((release / "objects.json").read_text()).items():
        (tmp_path / "objects" / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "objects" / key).write_text(text)
    write_key(tmp_path)
    # These two forget old rows by themselves.
    before = {table: n for table, n in row_counts(tmp_path).items() if table not in ("rate_slots", "queries")}

    with running_server(tmp_path) as server:
        after, call = row_counts(tmp_path), server.client.call
        assert [table for table, rows in before.items() if after.get(table, 0) < rows] == []
        assert [each["name"] for each in call("pipelines_list")["pipelines"]][:2] == ["by-hand", "nightly"]
        for asked in json.loads((release / "answers.json").read_text()):
            assert trimmed(call(*asked["call"]), asked["answer"]) == asked["answer"]

        for total in (30, 6):
            [state] = wait_for(lambda: [s for s in call("bundles_summary", query=SCOPE) if s["loaded"]])
            assert not state["modified"]
            assert server.finished("nightly", server.trigger("nightly")) == "success"
            assert server.rows("old.total") == [{"n": total}]
            if total == 30:
                assert call("bundles_rollback", body=SCOPE)["refusals"] == []
