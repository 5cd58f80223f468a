from types import SimpleNamespace

import pytest
import tenacity.nap

from airflow_nova.providers.web import client
from airflow_nova.settings import Settings
from tests.support.sites import ALLOWED_HOST


@pytest.fixture(autouse=True)
def allowed(settings, monkeypatch):
    monkeypatch.setenv("AIRFLOW__NOVA__EGRESS_ALLOW", ALLOWED_HOST)
    return Settings.load()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that a client would have slept, on a clock that only they move."""
    slept = []
    clock = SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept))
    monkeypatch.setattr(client, "time", clock)
    monkeypatch.setattr(tenacity.nap, "time", clock)
    return slept
