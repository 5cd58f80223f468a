"""Parses messages as JSON objects, and gathers each column's text."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, repeat

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.files.chunk import Spelling, shown
from airflow_nova.providers.files.json_records import BAD_JSON, Record, decode_record, json_column

_EMPTY = b"{}"
_STRING_OR_INTEGER = re.compile(rb'"(?:[^"\\]|\\.)*"|-?(?:0|[1-9]\d*)')


class Records:
    """One for each text. A refused one has its reason in `reasons`, and no fields."""

    def __init__(self, texts: list[bytes]) -> None:
        self.reasons: dict[int, str] = {}
        self._texts = texts
        self.items: list[Record] = []
        remaining = iter(texts)
        while len(self.items) < len(texts):
            try:
                # `extend` keeps what came before a failure, and the iterator goes on after it.
                self.items.extend(map(decode_record, remaining))
            except BAD_JSON as error:
                self.items.append({})
                is_json = isinstance(error, msgspec.ValidationError)
                self.refuse(len(self.items) - 1, "not a JSON object" if is_json else f"not JSON: {error}")
        if not _is_utf8(b"\n".join(texts)):
            for index, text in enumerate(texts):
                if not _is_utf8(text):
                    self.refuse(index, "not JSON: the text is not UTF-8")

    def refuse(self, index: int, reason: str) -> None:
        self.reasons.setdefault(index, reason)
        self.items[index], self._texts[index] = {}, _EMPTY
        vars(self).pop("fields", None)

    def refuse_where(self, mask: pa.Array, reason: str) -> None:
        for index in pc.indices_nonzero(mask).to_pylist():
            self.refuse(index, reason)

    def refuse_having(self, fields: Collection[str], reason: str) -> None:
        unwanted = frozenset(fields)
        for index, record in enumerate(self.items) if unwanted else ():
            if not unwanted.isdisjoint(record):
                self.refuse(index, reason.format(shown(min(unwanted.intersection(record)))))

    @cached_property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.items)))

    @property
    def is_sound(self) -> pa.Array:
        mask = np.ones(len(self.items), np.bool_)
        mask[list(self.reasons)] = False
        return pa.array(mask)

    def columns(self, column_of: Callable[[str], str]) -> dict[str, tuple[pa.Array, Spelling]]:
        """Fields that differ only in spelling, such as `userId` and `user_id`, fill one column."""
        by_field, colons = {}, 0
        for field in self.fields:
            tokens = b"\0".join(map(dict.get, self.items, repeat(field), repeat(b"")))
            values, spelling, present = json_column(tokens, [])
            by_field[field] = values, spelling
            colons += tokens.count(b":") + present * (1 + field.count(":"))
        # The decoder keeps only the last value of a repeated field, which leaves a colon unaccounted for.
        if colons != b"".join(self._texts).count(b":") or any(":" in field for field in by_field):
            self._refuse_repeated_fields()
        columns: dict[str, tuple[pa.Array, Spelling]] = {}
        for field, (values, spelling) in by_field.items():
            if (column := column_of(field)) in columns:
                earlier, their_spelling = columns[column]
                both = pc.and_(earlier.is_valid(), values.is_valid())
                self.refuse_where(both, f"two fields would fill the column {column}")
                values, spelling = pc.coalesce(earlier, values), spelling | their_spelling
            columns[column] = values, spelling
        return columns

    def _refuse_repeated_fields(self) -> None:
        for index, text in enumerate(self._texts):
            pairs = json.loads(text, object_pairs_hook=list, parse_int=str)
            if len(pairs) > len(self.items[index]):
                [(field, _)] = Counter(field for field, _ in pairs).most_common(1)
                self.refuse(index, f"the field {shown(field)} is repeated")


def key_as_object(key: bytes | None, columns: Sequence[str], column_of: Callable[[str], str]) -> bytes:
    """A tombstone's key is an object with the key's fields or, for a key of one column, the bare value."""
    if key is None or not _is_utf8(key):
        return _EMPTY
    with suppress(*BAD_JSON):
        record = decode_record(key)
        return msgspec.json.encode({f: value for f, value in record.items() if column_of(f) in columns})
    value = msgspec.Raw(key) if _STRING_OR_INTEGER.fullmatch(key) else key.decode()
    return msgspec.json.encode({columns[0]: value}) if len(columns) == 1 else _EMPTY


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
