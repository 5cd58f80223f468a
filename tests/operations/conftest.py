import pytest

from tests.support.openbao import running_openbao
from tests.support.stage import empty_store, receiver, stage

__all__ = ["empty_store", "receiver", "stage"]


@pytest.fixture(scope="module")
def bao():
    with running_openbao() as server:
        yield server
