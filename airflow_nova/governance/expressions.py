"""Writes a policy's expression for one table and one subject. An attribute only ever becomes a literal."""

from __future__ import annotations

import re
from collections.abc import Mapping

from airflow_nova.governance.subject import Subject
from airflow_nova.resources.attributes import Scalar
from airflow_nova.resources.names import quote_identifier, quote_text
from airflow_nova.resources.policy_expression import Slot, Template


def written(
    template: Template, subject: Subject, names: Mapping[str, str], types: Mapping[str, str], masked: str = ""
) -> str | None:
    """`names` leads from the policy's columns to the table's. None if the subject lacks an attribute."""
    counts = [(len(subject.values(slot.name)), slot) for slot in template.slots if slot.kind == "attribute"]
    if any(count == 0 or (count > 1 and not slot.in_list) for count, slot in counts):
        return None

    def sql_for(slot: Slot) -> str:
        if slot.kind != "attribute":
            return quote_identifier(masked if slot.kind == "masked" else names[slot.name])
        kind = types.get(names[slot.beside]) if slot.beside else None
        return " {} ".format(", ".join(_literal(value, kind) for value in subject.values(slot.name)))

    return template.fill(sql_for)


def _literal(value: Scalar, kind: str | None) -> str:
    """`kind` is the type of the column that it is compared with."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    quoted = quote_text(text)
    if kind == "varchar" or (kind is None and isinstance(value, str)):
        return quoted
    if kind is None or (kind in ("integer", "bigint") and re.fullmatch(r"-?[0-9]{1,18}", text)):
        return f"({text})" if text.startswith("-") else text
    return f"TRY_CAST({quoted} AS {kind})"
