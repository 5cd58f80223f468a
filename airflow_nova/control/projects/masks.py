"""Finds the typo in a mask for a whole project, which would hide nothing.

Its column need not exist yet, so only a name that is nearly one of the recipe's is refused.
"""

from collections.abc import Iterator
from difflib import get_close_matches

from airflow_nova.governance.origins import names_of
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.problems import Problem
from airflow_nova.resources.recipe.model import Recipe

# Two swapped letters in a name of four.
_NEARLY = 0.75


def misspelt_masks(before: Recipe, after: Recipe) -> Iterator[Problem]:
    """Among the columns that `before` did not mask."""
    for name, policy in after.policies.items():
        masked = _masked(policy)
        if policy.source is None and (new := masked - _masked(before.policies.get(name))):
            known = _names(after)
            for column in sorted(new - known):
                near = get_close_matches(column, known, n=1, cutoff=_NEARLY)
                if near and near[0] not in masked:
                    yield Problem(
                        ("policies", name, "masks"),
                        f"no element or known column is named {column}; did you mean {near[0]}? "
                        "If not, add an element of that name first",
                    )


def _masked(policy: Policy | None) -> set[str]:
    return {column.lower() for mask in (policy.masks if policy else ()) for column in mask.columns}


def _names(recipe: Recipe) -> set[str]:
    columns = set(recipe.elements)
    for name, source in recipe.sources.items():
        analysed = source.analysis.columns if source.analysis else ()
        columns.update(analysed, recipe.mappings_of(name), recipe.derived_columns(name))
    return {spelling for column in columns for spelling in names_of(column, None)}
