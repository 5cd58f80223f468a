"""One suite over the folder and a bucket."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.objects import open_lake_objects, open_objects
from airflow_nova.providers.objects.catalogs import read_catalogs
from airflow_nova.providers.objects.origins import Record, Records
from airflow_nova.providers.objects.policies import read_book
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.providers.objects.s3_client import s3_client
from airflow_nova.providers.objects.uploads import UploadedFiles
from airflow_nova.providers.objects.views import View, Views
from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import file_key, run_key
from tests.support.bundles import unique
from tests.support.seaweed import running_seaweed
from tests.support.servers import free_port

NAME = TableName.parse("warehouse.s.t")


@pytest.fixture(scope="module")
def seaweed():
    with running_seaweed("shared", "unused") as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


def on_s3(settings, endpoint, bucket="shared"):
    root = f"s3://{bucket}/{unique('p')}"
    return replace(
        settings, s3_endpoint=endpoint, objects_location=f"{root}/nova", lake_location=f"{root}/lake"
    )


@pytest.fixture(params=["folder", "bucket"])
def either(request, settings):
    return (
        on_s3(settings, request.getfixturevalue("seaweed").s3_url) if request.param == "bucket" else settings
    )


@pytest.fixture
def objects(either):
    return open_objects(either)


@pytest.mark.parametrize("parts", [[], [b"a", b"b"], [b"\0" * 2**22] * 3], ids=["empty", "small", "large"])
def test_an_object_is_written_read_and_deleted(objects, parts):
    key = run_key("g", "p", "manual__2024-01-01T00:00:00+00:00 é%", "t.ipynb")
    objects.write(f"{key}.other", [b"x"])
    assert (objects.exists(key), objects.read_if_exists(key), objects.exists("_runs")) == (False, None, False)
    objects.write(key, iter(parts))
    assert objects.exists(key)
    assert objects.read(key) == objects.path(key).read_bytes() == b"".join(parts)
    assert {entry.key for entry in objects.under("_runs")} == {key, f"{key}.other"}
    for _ in range(2):
        objects.delete(key)
    with pytest.raises(FileNotFoundError):
        objects.read(key)


def test_a_write_that_fails_leaves_the_old_object(objects):
    def broken():
        yield b"new"
        raise ConfigError("no")

    objects.write("a/b", [b"old"])
    with pytest.raises(ConfigError):
        objects.write("a/b", broken())
    assert (objects.read("a/b"), [entry.key for entry in objects.under("")]) == (b"old", ["a/b"])


def test_a_folder_is_listed_and_deleted_without_those_whose_names_it_starts(objects):
    for key in ("files/a/1", "files/a/deep/2", "files/ab/3"):
        objects.write(key, [b"x"])
    found = list(objects.under("files/a"))
    assert sorted(entry.key for entry in found) == ["files/a/1", "files/a/deep/2"]
    assert all(abs(datetime.now(UTC) - entry.written_at) < timedelta(hours=1) for entry in found)
    for _ in range(2):
        objects.delete_under("files/a/")
    assert [entry.key for entry in objects.under("files")] == ["files/ab/3"]


def test_no_concurrent_change_is_lost(objects):
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(lambda _: objects.change("count", lambda content: content + b"x"), range(20)))
    assert sorted(map(len, seen)) == list(range(20))
    assert objects.read("count") == b"x" * 20


def test_a_change_whose_answer_was_lost_is_made_once(settings, seaweed):
    objects = open_objects(on_s3(settings, seaweed.s3_url))
    objects.write("count", [b"x"])

    def send_again(attempts, **_):
        return 0 if attempts == 1 else None

    with s3_client(seaweed.s3_url, "test") as s3:
        s3.meta.events.register_first("needs-retry.s3.PutObject", send_again)
        try:
            assert objects.change("count", lambda content: content + b"x") == b"x"
        finally:
            s3.meta.events.unregister("needs-retry.s3.PutObject", send_again)
    assert objects.read("count") == b"xx"


def test_views_and_origins_are_kept_beside_the_lake(either, objects):
    views, records = Views(either), Records(either)
    view, record = View(sql="SELECT 1 AS a", columns=["a"]), Record(tuple(NAME), opened=frozenset("x"))
    odd = NAME._replace(table="a/b.c é")
    views.save(odd, view)
    records.put(record)
    assert (views.find(odd), views.find(NAME), views.names("warehouse", "s")) == (view, None, [odd.table])
    assert (records.find(NAME), list(records.all()), list(objects.under(""))) == (record, [record], [])
    views.remove(odd)
    records.remove(NAME)
    assert (views.names("warehouse", "s"), list(records.all())) == ([], [])


def test_only_the_files_that_a_task_opens_are_fetched(settings, seaweed):
    objects = open_objects(on_s3(settings, seaweed.s3_url))
    objects.write(file_key("g", "1"), [b"one"])
    files = UploadedFiles(objects, "g", {"a.csv": "1", "never-uploaded.csv": "2"})
    assert (list(files), "never-uploaded.csv" in files) == (["a.csv", "never-uploaded.csv"], True)
    assert files["a.csv"].read_bytes() == b"one"


@pytest.mark.parametrize("fault", ["down", "no such bucket", "wrong key"])
def test_a_bucket_that_cannot_be_read_does_not_pass_for_an_empty_one(settings, seaweed, monkeypatch, fault):
    endpoint = f"http://127.0.0.1:{free_port()}" if fault == "down" else seaweed.s3_url
    settings = on_s3(settings, endpoint, "absent" if fault == "no such bucket" else "shared")
    if fault == "wrong key":
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "unknown")
    for read in (
        lambda: read_book(settings),
        lambda: read_catalogs(settings),
        Records(settings).any_has_rules,
        lambda: Records(settings).find(NAME),
        lambda: Views(settings).names("warehouse", "s"),
        Releases(open_objects(settings)).latest,
    ):
        with pytest.raises(UnavailableError, match="the object store at s3://"):
            read()


def test_locations_that_machines_cannot_share_are_refused(settings):
    with pytest.raises(ConfigError, match="give s3://bucket/prefix"):
        open_objects(replace(settings, objects_location="bucket"))
    with pytest.raises(ConfigError, match="need a lake_location"):
        open_lake_objects(
            replace(settings, objects_location="s3://b", catalog_url="https://c.example"), "_views"
        )


def test_an_earlier_lake_on_s3_keeps_its_views_in_the_home(settings):
    Views(settings).save(NAME, view := View(sql="SELECT 1 AS a", columns=["a"]))
    assert Views(replace(settings, lake_location="s3://bucket/lake")).find(NAME) == view
