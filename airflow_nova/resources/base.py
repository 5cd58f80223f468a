"""The conventions that every resource model shares."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """Immutable, camelCase in files and on the wire, and closed to unknown keys."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        # Commands that validate nothing should not pay for building validators.
        defer_build=True,
    )
