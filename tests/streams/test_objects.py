"""Files in a bucket, and in a folder."""

import gzip
import io
import os

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from airflow_nova.providers.files import store
from airflow_nova.providers.files.s3_objects import S3Objects
from airflow_nova.resources.connection import Connection
from tests.ingest.loading import Port, commits, ingest, lake_rows

ONCE_EACH = {"*": {"read": "incremental"}}


@pytest.fixture
def downloads(monkeypatch):
    names, download = [], S3Objects.download
    monkeypatch.setattr(
        S3Objects, "download", lambda self, name, *rest: names.append(name) or download(self, name, *rest)
    )
    return names


def load(connection, files, tables=ONCE_EACH, **options):
    return ingest(Port(connection), tables, source={"connection": "in", "files": files, **options})


def test_every_format_loads_from_a_bucket(settings, bucket, downloads):
    parquet, sheet, workbook = io.BytesIO(), io.BytesIO(), openpyxl.Workbook()
    pq.write_table(pa.table({"id": [4]}), parquet)
    for row in (["id"], [5]):
        workbook.active.append(row)
    workbook.save(sheet)
    contents = {
        "in/a.csv": b"id\n1\n",
        "in/b b+.jsonl.gz": gzip.compress(b'{"id": 2}'),
        "in/C.JSON": b'[{"id": 3}]',
        "in/d.parquet": parquet.getvalue(),
        "in/e.xlsx": sheet.getvalue(),
    }
    for name, content in (
        contents | {"in/": b"", "in/deep/f.csv": b"id\n6\n", "out/g.csv": b"id\n7\n"}
    ).items():
        bucket.put(name, content)
    assert [each.error for each in load(bucket.connection, "in/*", "*")] == [None] * 5
    assert [lake_rows("id", table=name) for name in ("a", "b_b", "c", "d", "e")] == [
        [(n,)] for n in range(1, 6)
    ]
    assert sorted(downloads) == sorted(contents)

    load(bucket.connection, "in/**", table="t")
    downloads.clear()
    assert load(bucket.connection, "in/**", table="t")[0].is_unchanged and not downloads
    assert lake_rows("id") == [(n,) for n in range(1, 7)] and commits() == 1
    assert not list((settings.scratch_dir / "downloads").iterdir())


def test_only_new_objects_are_downloaded_from_any_page(settings, bucket, downloads, monkeypatch):
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "2")
    for n in range(5):
        bucket.put(f"{n}.csv", f"id\n{n}\n")
    load(bucket.connection, "*.csv", table="t")
    downloads.clear()
    bucket.put("00.csv", "id\n5\n")
    load(bucket.connection, "*.csv", table="t")
    assert downloads == ["00.csv"] and lake_rows("id") == [(n,) for n in range(6)]
    bucket.put("00.csv", "id\n6\n")
    assert "00.csv has changed" in load(bucket.connection, "*.csv", table="t")[0].error


def test_an_object_that_changes_after_the_listing_is_not_loaded(settings, bucket, monkeypatch):
    bucket.put("t.csv", "id\n1\n")
    listing = S3Objects.listing
    with monkeypatch.context() as patch:
        patch.setattr(
            S3Objects, "listing", lambda *given: (listing(*given), bucket.put("t.csv", "id\n2\n"))[0]
        )
        assert "changed while the load ran" in load(bucket.connection, "*.csv")[0].error
    left_by_a_kill = settings.scratch_dir / "downloads" / "old"
    left_by_a_kill.mkdir()
    os.utime(left_by_a_kill, (0, 0))
    load(bucket.connection, "*.csv")
    assert lake_rows("id") == [(2,)] and not left_by_a_kill.exists()


def test_a_folders_file_is_hashed_again_only_when_touched(settings, tmp_path, monkeypatch):
    hashed, hash_ = [], store._hashed
    monkeypatch.setattr(store, "_hashed", lambda path: hashed.append(path) or hash_(path))
    monkeypatch.setattr(store, "_SETTLED_NS", 0)
    folder = Connection(name="in", type="folder", config={"path": str(tmp_path)}, secret={})
    file, keyed = tmp_path / "t.csv", {"t": {"read": "incremental", "key": ["id"]}}
    file.write_text("id,n\n1,1\n")
    for _ in range(2):
        load(folder, "*.csv", keyed)
    assert hashed == [file]
    before = file.stat()
    file.write_text("id,n\n1,2\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    load(folder, "*.csv", keyed)
    assert lake_rows("id", "n") == [(1, 2)]
