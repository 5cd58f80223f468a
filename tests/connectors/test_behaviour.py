"""What every connector in the registry must do."""

import importlib
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pytest

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.providers import egress
from airflow_nova.providers.connectors import connectors
from airflow_nova.providers.resumable import Peekable
from airflow_nova.providers.source import Database
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.sources import open_load_source
from tests.connectors.case import CASES, SinkCase, SourceCase, UnservedCase
from tests.ingest.loading import Port, ingest, lake_table

for path in sorted(Path(__file__).with_name("cases").glob("[!_]*.py")):
    importlib.import_module(f"tests.connectors.cases.{path.stem}")

REGISTERED = {(each.name, each.kind): each for each in connectors()}
WITHOUT_A_CERTIFICATE = ("postgres", "mysql", "mongodb", "s3", "sftp")


@pytest.fixture(autouse=True)
def home(settings, monkeypatch):
    monkeypatch.setenv("AIRFLOW__NOVA__EGRESS_ALLOW", "127.0.0.1,localhost")


def test_every_connector_has_a_case_and_a_row_in_the_manual():
    assert sorted(REGISTERED.keys() - CASES.keys()) == []
    manual = (Path(__file__).parents[2] / "docs" / "connectors.md").read_text()
    assert [name for name, _ in REGISTERED if f"| `{name}` |" not in manual] == []


@pytest.mark.parametrize(("name", "kind"), sorted(CASES))
def test_behaviour(name, kind, request):
    with contextmanager(CASES[name, kind])(request) as case:
        match case:
            case SourceCase():
                discovers_and_samples(case)
                loads(case)
                refuses_without_telling_secrets(case)
                if name in WITHOUT_A_CERTIFICATE:
                    connects_to_the_checked_address(case, request.getfixturevalue("monkeypatch"))
            case SinkCase():
                writes(case, REGISTERED[name, kind].write_modes)
            case UnservedCase():
                with pytest.raises(UnavailableError) as raised, opened(case.connection):
                    pass
                assert case.connection.secret["password"] not in str(raised.value)
            case _:
                pytest.fail(f"{case} is not a case")


def connects_to_the_checked_address(case, monkeypatch):
    """Only the guard's DNS knows the name."""
    monkeypatch.setattr(egress, "look_up", {"checked": ["127.0.0.1"]}.get)
    config = {key: value.replace("127.0.0.1", "checked") for key, value in case.connection.config.items()}

    def tables(allowed):
        connection = case.connection.model_copy(update={"config": config, "egress_allow": allowed})
        with opened(connection, case.options) as source:
            return source.discover()

    assert case.table in tables(["127.0.0.1"])
    with pytest.raises(ConfigError, match="leads to a loopback"):
        tables([])


def opened(connection, options=None, files=None):
    return open_load_source(SourceOptions(connection="shop", **options or {}), connection, files or {})


def picked(rows, columns):
    return sorted(([row[column] for column in columns] for row in rows), key=repr)


def discovers_and_samples(case):
    columns = list(case.rows[0])
    with opened(case.connection, case.options, case.files) as source:
        assert case.table in source.discover()
        if isinstance(source, Database):
            assert {column.name for column in source.describe([case.table])[case.table]} >= {*columns}
            with pytest.raises(ConfigError, match="no_such_column"):
                source.read(case.table, TableOptions(exclude=["no_such_column"])).__enter__()
        if isinstance(source, Peekable):
            source.check(case.table)
            with source.peek(case.table, TableOptions(), 1) as read:
                [row] = rows_of(read)
            assert picked([row], columns)[0] in picked(case.rows, columns)
        if "topic" in case.options:
            return  # A stream is read only by a load.
        with source.read(case.table, TableOptions()) as read:
            assert picked(rows_of(read), columns) == picked(case.rows, columns)


def rows_of(read):
    return pa.Table.from_batches([batch for part in read.parts for batch in part()], read.schema).to_pylist()


def loads(case):
    def load(name, options):
        source, tables = {"connection": "shop", **case.options}, {case.table: {"name": name, **options}}
        [result] = ingest(Port(case.connection), tables, source=source, bundle_files=case.files)
        assert result.error is None
        return picked(lake_table(name).scan().to_arrow().to_pylist(), list(map(snake_case, columns)))

    columns = list(case.rows[0])
    assert load("whole", {}) == load("whole", {}) == picked(case.rows, columns)
    if case.add:
        assert load("growing", case.incremental) == picked(case.rows, columns)
        every = picked([*case.rows, *case.add()], columns)
        assert load("growing", case.incremental) == load("growing", case.incremental) == every


def refuses_without_telling_secrets(case):
    if case.broken:
        with pytest.raises(NovaError) as raised, opened(case.broken, case.options, case.files) as source:
            source.discover()
            with source.read(case.table, TableOptions()) as read:
                rows_of(read)
        assert not [
            key for key, value in case.broken.secret.items() if key != "user" and value in str(raised.value)
        ]


def writes(case, modes):
    def load(table, write, rows):
        port = Port(Connection(name="shop", type="sample", config={}, secret={}), sink=case.connection)
        source = {"connection": "shop", "config": {"rows": rows}}
        to = {"connection": "sink", "schema": case.schema, "config": case.config}
        [result] = ingest(port, {"users": {"name": table}}, write, source, to)
        assert result.error is None

    for write, ids in {"replace": [1, 2], "append": [1, 1, 2, 2, 3], "upsert": [1, 2, 3]}.items():
        if write in modes:
            load(f"by_{write}", write, 3)
            load(f"by_{write}", write, 2)
            expected = [{"id": each, "name": f"user{each}"} for each in ids]
            if not case.keeps_rows:
                expected = [{"id": each, "name": f"user{each}"} for each in (1, 2, 3, 1, 2)]
            assert picked(case.rows(f"by_{write}"), ["id", "name"]) == picked(expected, ["id", "name"])
