from dataclasses import replace

import pytest

from airflow_nova.control.projects.sources import Sources
from airflow_nova.runtime.masters import web
from tests.masters.support import Builder
from tests.projects.support import project_api
from tests.support.model import scripted_model
from tests.support.receiver import ALLOWED_HOST


@pytest.fixture
def model():
    with scripted_model() as model:
        yield model


@pytest.fixture
def with_workers(settings, model, monkeypatch):
    for key, value in (model.environment | {"AIRFLOW__NOVA__EGRESS_ALLOW": ALLOWED_HOST}).items():
        monkeypatch.setenv(key, value)
    return Builder(project_api(replace(model.settings(settings), egress_allow=(ALLOWED_HOST,))), model)


@pytest.fixture
def builder(with_workers, monkeypatch):
    """It builds in this process, as starting a worker takes a second, and with no pause between requests."""
    monkeypatch.setattr(Sources, "in_worker", lambda _, function, *arguments: function(*arguments))
    monkeypatch.setattr(web, "LIMITS", web.LIMITS.model_copy(update={"requests_per_second": None}))
    return with_workers
