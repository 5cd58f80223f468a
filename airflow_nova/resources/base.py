"""The conventions that every resource model shares."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema
from pydantic.alias_generators import to_camel

from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName

# Having a limit also makes pydantic refuse text that is not valid Unicode, which nothing could store.
MAX_TEXT = 5 * 2**20
NOT_TEXT = re.compile("[\0\ud800-\udfff]")


class Model(BaseModel):
    """Immutable, camelCase in files and on the wire, and closed to unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        # For Python callers. Files are read by alias alone.
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        str_max_length=MAX_TEXT,
        use_attribute_docstrings=True,
    )


def skip_field_descriptions() -> None:
    """For models yet to be imported, in a process that makes no schema. Finding docstrings is slow."""
    Model.model_config["use_attribute_docstrings"] = False


# Resource files are read as text throughout, so an editor should accept a bare `5` or `true` here.
Text = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]


def spelled(pattern: str, rule: str) -> AfterValidator:
    """A string must match `pattern`. The message gives `rule`, which people can read."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"found {text[:80]!r}; use {rule}")
        return text

    return AfterValidator(check)


def _table_name(text: str) -> str:
    try:
        return str(TableName.parse(text))
    except ConfigError as error:
        raise ValueError(str(error)) from None


GroupName = Annotated[
    str, spelled(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", "up to 64 letters, digits, dots, dashes and underscores")
]
Digest = Annotated[str, spelled(r"[0-9a-f]{64}", "a SHA-256 in lower-case hex")]
LakeTable = Annotated[str, Field(max_length=500), AfterValidator(_table_name)]
