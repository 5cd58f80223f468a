from tests.connectors.systems import SqliteFile
from tests.ingestion_rpc.support import refused


def test_only_an_administrator_looks_into_a_sqlite_file(local, tmp_path):
    SqliteFile(tmp_path / "a.db").execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    request = {"connector": "sqlite", "config": {"path": str(tmp_path / "a.db")}}
    [found] = local.client("admin").connector.discover_resources(**request).resources
    assert (found.name, found.primary_key) == ("t", ["id"])
    with refused("permission_denied"):
        local.ann.connector.discover_resources(**request)
