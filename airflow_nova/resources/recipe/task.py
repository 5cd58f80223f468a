"""The `recipe` task."""

from airflow_nova.resources.base import Model


class RecipeTask(Model):
    @property
    def connections(self) -> list[str]:
        return []
