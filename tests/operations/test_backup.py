import io
import shutil
import tarfile
import threading
from dataclasses import replace

import pyarrow as pa
import pytest

from airflow_nova.cli.home_archive import read_backup, write_backup
from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.iceberg import Lake
from tests.support.bundles import write_bundle
from tests.support.nova import Home, json_lines, running_server
from tests.support.people_api import PeopleApi

SECRET = {"token": "planted"}


@pytest.fixture
def table(stage):
    stage.connect("crm", **SECRET)
    lake = Lake(stage.settings)
    lake.create_schema("warehouse", "s")
    made = lake.catalog().create_table("s.t", pa.schema([("n", pa.int64())]))
    made.append(pa.table({"n": [0]}))
    return made


def test_a_round_trip(settings, table, tmp_path):
    home, file = Home(settings.home), tmp_path / "nova.tar.gz"
    (settings.home / "lake").rename(tmp_path / "big-disk")
    (settings.home / "lake").symlink_to(tmp_path / "big-disk")
    assert "Vault" in home.nova("backup", file, AIRFLOW__NOVA__VAULT_URL="http://127.0.0.1:1").stderr
    assert file.stat().st_mode & 0o777 == 0o600 and not list(settings.scratch_dir.glob("backup-*"))
    assert "not empty" in home.nova("restore", file, code=2).stderr
    shutil.rmtree(settings.home)
    shutil.rmtree(tmp_path / "big-disk")
    home.nova("restore", file)
    assert home.rows("s.t") == [{"n": 0}]
    assert PeopleApi(settings).services.connections.resolve("data", "crm").secret == SECRET
    assert [(settings.home / name).stat().st_mode & 0o777 for name in ("", "secret.key")] == [0o700, 0o600]


@pytest.mark.long
def test_airflow_goes_on_from_a_restored_home(home, tmp_path):
    def deploy(server, value):
        task = {"name": "copy", "sql": f"SELECT n + {value} AS n FROM s.source"}
        task["into"] = {"table": "warehouse.s.copy", "write": "append"}
        server.deploy(
            write_bundle(tmp_path / "b", [{"name": "p", "options": {"retries": 0}, "tasks": [task]}])
        )

    with running_server(home.path) as server:
        deploy(server, 10)
        failed = json_lines(home.nova("trigger", "p", "--wait", code=1).stdout)[0]["runId"]
        deploy(server, 20)
        for sql in ("CREATE SCHEMA s", "CREATE TABLE s.source AS SELECT 1 AS n"):
            server.client.query(sql)
        home.nova("trigger", "p", "--wait")
        person = server.user("data")
        home.nova("backup", file := tmp_path / "nova.tar.gz")
    shutil.rmtree(home.path)
    home.nova("restore", file)
    with running_server(home.path) as server:
        token = {"NOVA_TOKEN": person.environment["NOVA_TOKEN"]}
        runs = json_lines(home.nova("runs", "p", "--json", **token).stdout)
        assert [run["state"] for run in runs] == ["success", "failed"]
        assert "s.source does not exist" in home.nova("logs", "p", failed).stdout
        home.nova("retry", "p", failed, "--wait")  # On the version that it first ran.
        home.nova("trigger", "p", "--wait")
        home.nova("doctor")
    assert sorted(row["n"] for row in home.rows("s.copy")) == [11, 21, 21]


def test_a_backup_is_whole_while_tables_are_made_and_purged(settings, table, tmp_path):
    stop, catalog = threading.Event(), Lake(settings).catalog()

    def churn():
        while not stop.is_set():
            catalog.create_table("s.brief", table.schema()).append(pa.table({"n": [1]}))
            table.append(pa.table({"n": [1]}))
            catalog.purge_table("s.brief")

    (writer := threading.Thread(target=churn)).start()
    try:
        for number in range(8):
            write_backup(settings, tmp_path / f"{number}.tar.gz")
    finally:
        stop.set()
        writer.join()
    for number in range(8):
        shutil.rmtree(settings.home)
        read_backup(tmp_path / f"{number}.tar.gz", settings.home)
        restored = Lake(settings).catalog()
        rows = {
            name: restored.load_table((schema, name)).scan().to_arrow()
            for schema, name in restored.list_tables("s")
        }
        assert 0 in rows["t"]["n"].to_pylist()


def test_what_backup_refuses(settings, table, tmp_path):
    (tmp_path / "taken").write_text("mine")
    for given, file, reason in (
        (settings, tmp_path / "taken", "exists"),
        (settings, settings.home / "inside", "lies in the home"),
        (replace(settings, home=tmp_path / "none"), tmp_path / "new", "no store"),
    ):
        with pytest.raises(ConfigError, match=reason):
            write_backup(given, file)
    home = Home(settings.home)
    assert "No such file" in home.nova("backup", tmp_path / "no" / "folder", code=1).stderr
    elsewhere = {"AIRFLOW__NOVA__LAKE_LOCATION": "/srv/lake"}
    assert "lake_location" in home.nova("backup", tmp_path / "new", code=2, **elsewhere).stderr
    assert {path.name for path in tmp_path.iterdir()} == {"home", "taken"}


def test_what_restore_refuses(settings, table, tmp_path):
    write_backup(settings, file := tmp_path / "backup")
    with pytest.raises(ConfigError, match=f"full path; restore it with NOVA_HOME={settings.home}"):
        read_backup(file, tmp_path / "other")
    assert not (tmp_path / "other").exists()
    shutil.rmtree(settings.home)
    whole, straying = file.read_bytes(), io.BytesIO()
    with tarfile.open(file) as sound, tarfile.open(fileobj=straying, mode="w:gz") as archive:
        archive.addfile(origin := sound.next(), sound.extractfile(origin))
        archive.addfile(tarfile.TarInfo("../../outside"))
    flipped = whole.replace(b"PAR1", b"PAR2", 1)
    for content in (b"", b"text", whole[: len(whole) // 2], whole[:-4], flipped, straying.getvalue()):
        file.write_bytes(content)
        with pytest.raises(DataError, match="nothing was restored"):
            read_backup(file, settings.home)
        assert not list(settings.home.glob("*")) and not (tmp_path / "outside").exists()
