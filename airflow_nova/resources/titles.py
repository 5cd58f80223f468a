"""Names in free text, and the plain names that follow from them."""

import re
import unicodedata
from collections.abc import Callable

from airflow_nova.errors import ConfigError

_LONGEST_TITLE = 200
_LONGEST_NAME = 40
_LONGEST_SCHEMA = 63
_ID_LENGTH = 8


def checked_title(title: str) -> str:
    title = title.strip()
    if not 0 < len(title) <= _LONGEST_TITLE or any(unicodedata.category(sign) == "Cc" for sign in title):
        raise ConfigError(f"name: give one line of 1 to {_LONGEST_TITLE} characters")
    return title


def free_name(title: str, own_id: str, is_taken: Callable[[str], object]) -> str:
    """A name fit for a pipeline or a connection. The start of its id sets it apart, if need be."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    words = "-".join(re.findall("[a-z0-9]+", plain))
    words = words if words[:1].isalpha() else f"n-{words}"
    name = words[:_LONGEST_NAME].rstrip("-")
    if is_taken(name):
        return f"{words[: _LONGEST_NAME - _ID_LENGTH - 1].rstrip('-')}-{own_id[:_ID_LENGTH]}"
    return name


def schema_name(title: str) -> str:
    """`2024 Sales (EU)` becomes `_2024_sales_eu`. Empty if the title has no ASCII letter or digit."""
    words = "_".join(re.findall("[a-z0-9]+", title.lower()))
    return (f"_{words}" if words[:1].isdigit() else words)[:_LONGEST_SCHEMA]
