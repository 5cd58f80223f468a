import pytest

from tests.dialect.differential import Embedded


@pytest.fixture(scope="module")
def embedded():
    return Embedded()
