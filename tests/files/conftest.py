import pytest


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """For property tests, whose examples overwrite each other's files."""
    return tmp_path_factory.mktemp("files")


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts a small file in as many places as a large one."""
    monkeypatch.setattr("airflow_nova.providers.files.data_file.BLOCK_BYTES", 61)
    monkeypatch.setattr("airflow_nova.providers.files.delimited._HEAD_BYTES", 40)
