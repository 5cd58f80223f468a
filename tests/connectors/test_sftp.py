"""Against OpenSSH."""

import gzip
import io
import shutil
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.files.sftp import SftpFiles
from tests.connectors.systems import running_sshd
from tests.ingest.loading import Port, ingest, lake_rows


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    with running_sshd(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def folder(connection):
    path = Path(connection.config["path"])
    shutil.rmtree(path)
    (path / "in" / "deep").mkdir(parents=True)
    return path


def test_each_file_loads_once_whatever_its_format(connection, folder, settings):
    def load():
        source = {"connection": "shop", "files": "in/**/*.*", "table": "t"}
        assert ingest(Port(connection), {"*": {"read": "incremental"}}, "append", source)[0].error is None
        return lake_rows("id")

    (folder / "in" / "a.csv").write_text("id\n1\n")
    (folder / "in" / "deep" / "b.jsonl.gz").write_bytes(gzip.compress(b'{"id": 2}\n'))
    (folder / "in" / "deep" / "loop").symlink_to(folder)
    (folder / "outside.csv").write_text("id\n9\n")
    assert load() == [(1,), (2,)]
    pq.write_table(pa.table({"id": [3]}), folder / "in" / "c.parquet")
    assert load() == load() == [(1,), (2,), (3,)]


def test_a_file_that_changes_or_goes_is_not_taken(connection, folder):
    (folder / "a.csv").write_text("id\n1\n")
    with closing(SftpFiles(connection)) as remote:
        [(name, version)] = remote.listing("*.csv").items()
        for change in (lambda: (folder / name).write_text("id\n1\n2\n"), (folder / name).unlink):
            change()
            with pytest.raises(UnavailableError, match="changed while"):
                remote.download(name, version, io.BytesIO())
        with pytest.raises(ConfigError, match="below the `path`"):
            remote.listing("../*")


@pytest.mark.parametrize(
    ("config", "secret", "saying"),
    [
        ({"hostKey": ""}, None, r"key is SHA256:\S+, which config.hostKey does not list"),
        ({"hostKey": "SHA256:" + "A" * 43}, None, "does not list"),
        ({}, {"user": "nobody", "password": "hunter2"}, "refused the user"),
        ({}, {"user": "nobody", "privateKey": "hunter2"}, "is no Ed25519"),
    ],
)
def test_refusals(connection, config, secret, saying):
    changed = {"config": connection.config | config, "secret": secret or connection.secret}
    with pytest.raises(ConfigError, match=saying) as raised:
        SftpFiles(connection.model_copy(update=changed))
    assert "hunter2" not in str(raised.value)
