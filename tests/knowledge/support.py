"""What the tests of model-made sources share."""

from airflow_nova.governance.access import Identity
from airflow_nova.resources.recipe import Recipe
from tests.recipes.running import run

SALES = Identity.of_pipelines("sales")


def said(confidence=0.8, **values):
    return {name: {"value": value, "confidence": confidence} for name, value in values.items()}


def run_ok(recipe, *arguments, **keys):
    """The notes of its tables."""
    result = run(Recipe.model_validate(recipe), *arguments, **keys)
    assert result.error is None, result.error
    return [note for table in result.tables for note in table.notes]
