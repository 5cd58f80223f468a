"""Whether a text can name a group, for rules that refuse in their own words."""

from pydantic import TypeAdapter, ValidationError

from airflow_nova.resources.base import GroupName

_GROUP_NAME: TypeAdapter[str] = TypeAdapter(GroupName)


def is_group_name(text: str) -> bool:
    try:
        _GROUP_NAME.validate_python(text)
    except ValidationError:
        return False
    return True
