import pytest

from airflow_nova.settings import Settings
from tests.knowledge.slack import running_slack
from tests.support.model import scripted_model


@pytest.fixture(autouse=True)
def model(settings, monkeypatch):
    """Every test has a new lake, and a model that only it scripts."""
    with scripted_model() as model:
        for variable in (model.environment | {"AIRFLOW__NOVA__EGRESS_ALLOW": "127.0.0.1"}).items():
            monkeypatch.setenv(*variable)
        yield model


@pytest.fixture
def slack():
    with running_slack() as slack:
        yield slack


@pytest.fixture
def api(model):
    from tests.projects.support import project_api

    return project_api(Settings.load())
