"""Processing rules and reference lists."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Model, Text
from airflow_nova.resources.ingest import ColumnType
from airflow_nova.resources.recipe.words import Code, Name, Prose


class Rule(Model):
    """SQL (`valid`, `value` or both), `python`, or `list`."""

    description: Prose = ""
    valid: Code | None = None
    """A SQL condition on `value`. The row is rejected unless it is true."""
    value: Code | None = None
    """A SQL expression on `value`, whose result replaces it."""
    python: Code | None = None
    """Code that defines `rule(value)`, which returns `(valid, value, message)`."""
    allowed: Name | None = Field(default=None, alias="list")
    """A reference list that the value must be in."""
    message: Prose = ""
    """The reason that a rejected row is given."""
    type: ColumnType | None = None
    """The type in which the rule gets `value`: text when omitted, or the element's if the SQL needs it."""
    nulls: bool = False
    """The rule sees empty values too, as NULL. Otherwise they pass it by."""

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(map(bool, (self.valid or self.value, self.python, self.allowed))) != 1:
            raise ValueError("give SQL in `valid` or `value`, or else `python`, or else `list`")
        return self

    @property
    def kind(self) -> Literal["sql", "python", "list"]:
        return "python" if self.python else "list" if self.allowed else "sql"


class ReferenceList(Model):
    description: Prose = ""
    values: list[Text] = Field(default=[], max_length=100_000)
    aliases: dict[str, Text] = Field(default={}, max_length=100_000)
    """Other spellings, each with the value that it becomes."""
    ignore_case: bool = False
    """A value in other letter case is accepted, and becomes the list's own spelling."""

    @model_validator(mode="after")
    def _check_spellings(self) -> Self:
        values, meanings = set(self.values), dict[str, str]()
        for spelling, value in self.spellings:
            if value not in values:
                raise ValueError(
                    f"the alias {spelling[:80]!r} stands for {value[:80]!r}; add that to `values`"
                )
            if meanings.setdefault(spelling.lower() if self.ignore_case else spelling, value) != value:
                raise ValueError(f"{spelling[:80]!r} could stand for two values; remove one")
        return self

    @property
    def spellings(self) -> list[tuple[str, str]]:
        """Each accepted text, with the value that it becomes."""
        return [*((value, value) for value in self.values), *self.aliases.items()]


STANDARD_RULES = {
    "required": Rule(valid="value IS NOT NULL", nulls=True, message="a value is required"),
    "single_spaces": Rule(
        description="Turns each run of spaces, tabs and line breaks into one space.",
        value=r"regexp_replace(value, '[ \t\r\n\u00a0]+', ' ')",
    ),
    "printable": Rule(
        valid=r"NOT regexp_like(value, '[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffd]')",
        message="holds a control character, or one that was lost in decoding",
    ),
    "lower_case": Rule(value="lower(value)"),
    "upper_case": Rule(value="upper(value)"),
    "email": Rule(
        valid=r"regexp_like(value, '^[^@ ,;]+@[^@ ,;.]+(\.[^@ ,;.]+)+$')",
        value="lower(value)",
        message="is not an email address",
    ),
    "phone": Rule(
        description="Keeps the digits and a leading plus.",
        valid=r"regexp_like(value, '^\+?([ ()./-]*[0-9]){6,15}$')",
        value="regexp_replace(value, '[^+0-9]', '')",
        message="is not a phone number",
    ),
    "no_placeholder": Rule(
        description="Turns n/a, null, none, unknown, ? and dashes into an empty value.",
        value="IF(lower(value) IN ('n/a', '#n/a', 'null', 'none', 'unknown', '?', '-', '--'), NULL, value)",
    ),
    "not_negative": Rule(valid="value >= 0", message="is negative"),
    "plausible_year": Rule(
        valid="year(value) BETWEEN 1900 AND 2199", message="is not between the years 1900 and 2199"
    ),
}
"""An element may name these without the recipe defining them, unless it has its own of that name."""


def default_rules(column_type: str) -> list[str]:
    if column_type == "varchar":
        return ["single_spaces", "printable"]
    return ["no_placeholder", *["plausible_year"] * column_type.startswith(("date", "timestamp"))]
