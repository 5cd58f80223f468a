import pytest

from airflow_nova.providers.embedded import EmbeddedEngine
from airflow_nova.providers.iceberg import Lake


@pytest.fixture
def lake(settings):
    lake = Lake(settings)
    lake.create_schema("warehouse", "s")
    return lake


@pytest.fixture
def engine(lake, settings):
    return EmbeddedEngine(lake, settings)


@pytest.fixture
def sql(engine):
    """Runs a statement and gives its rows as tuples."""

    def run(text, **options):
        with engine.execute(text, **options) as answer:
            return list(zip(*(column.to_pylist() for column in answer.batches.read_all()), strict=True))

    return run
