"""The kinds of text that a recipe is made of."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from airflow_nova.resources.base import spelled


def short_for(key: str, short: type) -> BeforeValidator:
    """Lets a value of type `short` stand for `{key: value}`."""

    def expand(value: Any) -> Any:
        return {key: value} if isinstance(value, short) else value

    return BeforeValidator(expand)


Name = Annotated[
    str,
    # Loads write names in snake case, which would turn `a__b` and `a_b_` into `a_b`.
    spelled(
        r"(?!.{64})[a-z][a-z0-9]*(?:_[a-z0-9]+)*",
        "up to 63 lower-case letters and digits, first a letter, with single underscores between words",
    ),
]
SourceField = Annotated[str, Field(min_length=1, max_length=1000)]
Prose = Annotated[str, Field(max_length=4000)]
Code = Annotated[str, Field(min_length=1, max_length=100_000)]
