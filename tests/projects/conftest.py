import pytest

from tests.projects.support import project_api


@pytest.fixture
def api(settings):
    return project_api(settings)
