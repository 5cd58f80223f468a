import sys
from dataclasses import replace

import pytest

from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers.notebook_storage import open_notebook_storage
from tests.support.s3 import new_bucket, running_s3
from tests.support.servers import free_port


@pytest.fixture(scope="module")
def s3():
    with running_s3() as endpoint:
        yield endpoint


def on_bucket(settings, endpoint, bucket):
    return open_notebook_storage(replace(settings, notebook_bucket=bucket, s3_endpoint=endpoint))


@pytest.fixture(params=["folder", "bucket"])
def storage(request, settings, s3):
    if request.param == "folder":
        return open_notebook_storage(settings)
    return on_bucket(settings, s3, f"{new_bucket(s3)}/prefix")


def test_versions_keep_their_bytes_until_deleted(storage):
    old, new = (storage.add("g", "a b.ipynb", content, "Zoë") for content in (b"o\nld", b"new"))
    storage.add("g", "a b.ipynb.ipynb", b"longer name", "x")
    storage.add("g2", "a b.ipynb", b"other group", "x")
    listed = [(v.object_version, v.size, v.uploaded_by) for v in storage.versions("g", "a b.ipynb", 50)]
    assert listed == [(new, 3, "Zoë"), (old, 4, "Zoë")]
    assert {name: v.size for name, v in storage.latest("g").items()} == {
        "a b.ipynb": 3,
        "a b.ipynb.ipynb": 11,
    }
    assert storage.read("g", "a b.ipynb", old) == b"o\nld"
    assert storage.read("g2", "a b.ipynb", old) is storage.read("g", "a b.ipynb", "../x") is None
    assert [storage.delete("g", "a b.ipynb") for _ in range(2)] == [2, 0]
    assert list(storage.latest("g")) == ["a b.ipynb.ipynb"]
    assert storage.add("g", "a b.ipynb", b"o\nld", "x") != old
    assert storage.read("g", "a b.ipynb", old) is None


@pytest.mark.parametrize("versioning", [None, "Suspended"])
def test_a_bucket_without_versioning_is_refused(settings, s3, versioning):
    with pytest.raises(NotConfiguredError, match="turn versioning on"):
        on_bucket(settings, s3, new_bucket(s3, versioning)).add("g", "a.ipynb", b"x", "x")


def test_an_outage_and_a_missing_package_say_so(settings, s3, monkeypatch):
    with pytest.raises(UnavailableError, match="did not answer"):
        on_bucket(settings, f"http://127.0.0.1:{free_port()}", "bucket").latest("g")
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(NotConfiguredError, match=r"airflow-nova\[s3\]"):
        on_bucket(settings, s3, "bucket").latest("g")
