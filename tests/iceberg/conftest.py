import pytest

from airflow_nova.providers.iceberg import Lake


@pytest.fixture
def lake(settings):
    return Lake(settings)
