import os

import pytest
from hypothesis import settings as hypothesis_settings

from airflow_nova.settings import Settings

# No AWS client, nor the Trino that inherits this, may ask the machine's metadata address for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Nor may a test read the settings of an Airflow that this shell is set up for.
for name in ("AIRFLOW_HOME", "AIRFLOW_CONFIG"):
    os.environ.pop(name, None)

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

pytest_plugins = [
    "pytester",
    "tests.support.sharing",
    "tests.support.browser",
    "tests.support.mysql",
    "tests.support.nova",
    "tests.support.postgres",
    "tests.support.sites",
    "tests.support.store",
    "tests.support.trino",
]


@pytest.fixture
def settings(tmp_path, monkeypatch):
    """A new, empty Nova home."""
    monkeypatch.setenv("NOVA_HOME", str(tmp_path / "home"))
    return Settings.load()
