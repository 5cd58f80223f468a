import pytest

from tests.policies.support import Governed


@pytest.fixture
def lake(settings):
    governed = Governed(settings)
    governed.fill("s")
    return governed
