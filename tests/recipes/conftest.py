import pytest


@pytest.fixture(autouse=True)
def home(settings):
    """Every test has a new lake."""
