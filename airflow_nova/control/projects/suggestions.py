"""A first dictionary, from the columns of a source."""

import re
import unicodedata
from itertools import count

from pydantic import TypeAdapter, ValidationError

from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import DECIMAL_TYPE, ColumnType
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Analysis, ColumnAnalysis
from airflow_nova.resources.recipe.rules import default_rules

_ELEMENT_TYPE = TypeAdapter[str](ColumnType)
_LONGEST_STEM = 57


class SuggestedElement(Model):
    name: str
    """A new one, or an element of the column's name that the source does not feed yet."""
    type: str
    rules: list[str]


def suggested_elements(recipe: Recipe, source: str, analysis: Analysis) -> dict[str, SuggestedElement]:
    mapped = recipe.mappings.get(source, {})
    taken = {mapping.element for mapping in mapped.values()}
    suggestions = {}
    for column, found in analysis.columns.items():
        if column not in mapped:
            stem, kind = _stem(column), _type(found)
            name = next(name for n in count(1) if (name := stem + f"_{n}" * (n > 1)) not in taken)
            taken.add(name)
            checks = [found.looks_like] if found.looks_like in ("email", "phone") else []
            suggestions[column] = SuggestedElement(name=name, type=kind, rules=default_rules(kind) + checks)
    return suggestions


def _stem(column: str) -> str:
    plain = unicodedata.normalize("NFKD", snake_case(column).casefold()).encode("ascii", "ignore").decode()
    words = "_".join(re.findall("[a-z0-9]+", plain.lower()))
    return (words if words[:1].isalpha() else f"column_{words}")[:_LONGEST_STEM].rstrip("_")


def _type(column: ColumnAnalysis) -> str:
    """With room for values that the analysis did not see."""
    if decimal := DECIMAL_TYPE.fullmatch(column.type):
        return f"decimal(38,{decimal[2]})"
    try:
        return _ELEMENT_TYPE.validate_python(column.type)
    except ValidationError:
        return "integer" if column.type in ("tinyint", "smallint") else "varchar"
