"""A class of compute, as its definition and Trino name it."""

from typing import Literal

Size = Literal["large", "medium", "small", "xs"]


def warehouse_tag(name: str) -> str:
    """The client tag by which Trino picks a statement's resource group."""
    return f"nova-warehouse:{name}"
