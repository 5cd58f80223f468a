import logging
from decimal import Decimal

import pytest

from airflow_nova.errors import ConfigError, TaskError
from airflow_nova.resources.connection import Connection
from tests.connectors.reading import opened, table_of
from tests.ingest.loading import Port, ingest, lake_rows

CODE = """
import os, decimal, dlt, pyarrow

@dlt.source
def source(api_key=dlt.secrets.value):
    @dlt.resource(columns={"day": {"data_type": "text"}})
    def facts():
        print("signing in with", api_key)
        yield {"key_length": len(api_key), "leak": os.environ.get("PLANTED", "none"), "day": "2024-01-01",
               "price": decimal.Decimal("12345678901.123456789012345")}

    @dlt.resource
    def counter():
        state = dlt.current.resource_state()
        state["n"] = state.get("n", 0) + 1
        yield pyarrow.table({"n": [state["n"]]})
        if os.path.exists(api_key):
            raise RuntimeError(f"the API refused {api_key}")

    @dlt.resource
    def dying():
        yield {"n": 1}
        os._exit(0)

    @dlt.resource
    def odd():
        yield [{"x": 1.0}, {"x": float("nan")}]

    return facts, counter, dying, odd
"""


@pytest.fixture
def given(tmp_path, settings):
    (tmp_path / "code").write_text(CODE)
    secret = {"api_key": str(tmp_path / "hunter2")}
    return Connection(name="shop", type="dlt", config={}, secret=secret), {"dlt.py": tmp_path / "code"}


def test_the_code_gets_its_own_secrets_alone_and_no_failure_is_quiet(given, monkeypatch, caplog):
    monkeypatch.setenv("PLANTED", "the server's")
    caplog.set_level(logging.INFO)
    with opened(*given, file="dlt.py") as source:
        assert table_of(source, "facts").to_pylist() == [
            {
                "day": "2024-01-01",
                "key_length": len(given[0].secret["api_key"]),
                "leak": "none",
                "price": Decimal("12345678901.123456789012345"),
            }
        ]
        with pytest.raises(TaskError, match="ended before its last record"):
            table_of(source, "dying")
        with pytest.raises(TaskError, match="record 2, field x"):
            table_of(source, "odd")
    assert "signing in with ***" in caplog.text
    with pytest.raises(ConfigError, match="nothing"), opened(*given, file="dlt.py", source="nothing"):
        pass


def test_state_moves_only_with_its_rows(given, tmp_path):
    def load():
        source = {"connection": "shop", "config": {"file": "dlt.py"}}
        return ingest(Port(given[0]), {"counter": {"read": "incremental"}}, "append", source, None, given[1])[
            0
        ].error

    assert load() is None
    (tmp_path / "hunter2").touch()
    assert "the API refused ***" in load()
    (tmp_path / "hunter2").unlink()
    assert (load(), lake_rows("n", table="counter")) == (None, [(1,), (2,)])
