"""Turns logged bytes into the text that a query would give. Rare kinds are left to the server itself."""

from __future__ import annotations

import codecs
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pymysql.connections import Connection as Session

from airflow_nova.providers.mysql.columns import TEXT, UTF8, as_utf8
from airflow_nova.providers.mysql.sessions import fetch, quote

_VALUES_PER_QUERY = 500
_BYTES_PER_QUERY = 2**19
# MySQL's latin1 is Windows-1252, with that code page's five gaps filled.
_LATIN1 = "".join(bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256))
_LATIN1_SIZES = np.array([len(character.encode()) for character in _LATIN1])


class Charsets:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._names: dict[int, str] = {}

    def name(self, collation: int) -> str:
        if collation not in self._names:
            self._session.query(f"SET SESSION collation_server = {collation}")
            [(self._names[collation],)] = fetch(self._session, "SELECT @@character_set_server")
        return self._names[collation]

    def to_utf8(self, values: pa.Array, charset: str) -> pa.Array:
        if charset in (*UTF8, "binary"):
            return values
        if charset in ("latin1", "ascii") and pc.all(pc.string_is_ascii(values.view(TEXT))).as_py():
            return values
        if charset == "latin1":
            return _from_latin1(values)
        return self._ask(values, lambda literal: as_utf8(f"CONVERT({literal} USING {quote(charset)})"))

    def spell(self, values: pa.Array, type_name: str) -> pa.Array:
        return self._ask(values, lambda literal: f"CAST(CAST({literal} AS {type_name}) AS CHAR)")

    def _ask(self, values: pa.Array, expression: Callable[[str], str]) -> pa.Array:
        encoded = values.dictionary_encode()
        groups: list[list[str]] = []
        size = _BYTES_PER_QUERY
        for value in encoded.dictionary.to_pylist():
            if size + len(value) >= _BYTES_PER_QUERY or len(groups[-1]) == _VALUES_PER_QUERY:
                groups, size = [*groups, []], 0
            groups[-1].append(f"X'{value.hex()}' v{len(groups[-1])}")
            size += len(value)
        answers: list[bytes | str] = []
        for group in groups:
            wanted = ", ".join(expression(f"v{index}") for index in range(len(group)))
            answers += fetch(self._session, f"SELECT {wanted} FROM (SELECT {', '.join(group)}) given")[0]
        return pa.array(answers, pa.large_binary()).take(encoded.indices)


def _from_latin1(values: pa.Array) -> pa.Array:
    validity, offsets, data = values.buffers()
    new_offsets = np.append(0, _LATIN1_SIZES[np.frombuffer(data, np.uint8)].cumsum())[
        np.frombuffer(offsets, np.int64, len(values) + 1)
    ]
    text = codecs.charmap_decode(data, "strict", _LATIN1)[0].encode()
    return pa.Array.from_buffers(
        values.type, len(values), [validity, *map(pa.py_buffer, (new_offsets, text))]
    )
