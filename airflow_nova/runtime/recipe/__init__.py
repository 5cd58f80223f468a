"""The `recipe` task, and what the server asks of a recipe's sources and targets."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from airflow_nova.resources.recipe.task import RecipeTask
    from airflow_nova.resources.results import TaskResult
    from airflow_nova.runtime.context import TaskContext


def run_recipe(task: RecipeTask, context: TaskContext) -> TaskResult:
    # The server imports this package, and must not load Arrow.
    from airflow_nova.runtime.recipe.run import run

    if task.stored:
        # Main's policies, which the server has published, govern a stored recipe; not the pinned commit's.
        return run(context.port.pinned_recipe(context.run.params.get("pin", "")), context, policies={})
    return run(task, context, task.recipe.policies)
