"""Cuts a JSON document into runs of whole records, without holding it in memory."""

import re
from collections.abc import Iterator

import msgspec

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import shown
from airflow_nova.providers.files.data_file import MAX_RECORD_BYTES, DataFile

MAX_DEPTH = 64
_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'


def _nested(depth: int) -> bytes:
    inner = b"|" + _nested(depth - 1) if depth > 1 else b""
    return rb'[\[{][^"\[\]{}]*+(?:(?:' + _STRING + inner + rb')[^"\[\]{}]*+)*+[\]}]'


# These only find where a value ends; the decoder checks what is in it. Each looks one character
# past its match, so that a value cut short by the end of a block does not pass for a whole one.
_VALUE = re.compile(rb"(?:%s|%s|[-+.\w]++)(?=\s*+\S)" % (_nested(MAX_DEPTH), _STRING))
_KEY = re.compile(rb"(%s)\s*+:(?=\s*+\S)" % _STRING)
_NEXT = re.compile(rb"\s*+(?=\S)")
_RECORDS_START = re.compile(rb"\[\s*+(?=\S)")
_RECORDS = re.compile(rb"(?:(?=\{)%s\s*+,\s*+(?=\S))*+" % _nested(MAX_DEPTH))
_SHAPE = "a JSON file must be an array of objects, or an object that holds one such array"


def is_sequence(start: bytes) -> bool:
    """Whether the text begins with one object after another, as JSON Lines does."""
    first = _VALUE.match(start) if start.startswith(b"{") else None
    return first is not None and start[first.end() :].lstrip().startswith(b"{")


def split_run(run: bytes) -> list[bytes]:
    return _VALUE.findall(run + b",")


class Document:
    def __init__(self, file: DataFile, blocks: Iterator[bytes]) -> None:
        self._file, self._blocks = file, blocks
        self._text, self._at, self._line = b"", 0, 1

    def runs(self) -> Iterator[bytes]:
        """Records with commas between them."""
        opening = self._peek()
        if opening == b"[":
            yield from self._array()
        elif opening == b"{":
            yield from self._wrapper()
        else:
            raise self._error(_SHAPE)
        while not self._text[self._at :].strip():
            if not self._read_more():
                return
        self._peek()
        raise self._error("this follows the end of the document; for an object a line, set `format` to jsonl")

    def _array(self) -> Iterator[bytes]:
        self._expect(b"[")
        while self._peek() != b"]":
            if run := self._take(_RECORDS)[0]:
                yield run.rstrip()[:-1]
            if self._peek() != b"{":
                raise self._error(f"expected an object; {_SHAPE}")
            yield self._take(_VALUE)[0]
            if self._peek() != b"]":
                self._expect(b",")
        self._expect(b"]")

    def _wrapper(self) -> Iterator[bytes]:
        holder, has_empty_array = None, False
        self._expect(b"{")
        while self._peek() != b"}":
            key = self._take(_KEY)[1].decode()
            first = self._first_element() if self._peek() == b"[" else None
            if first == b"{":
                if holder:
                    raise self._error(f"both {holder} and {key} hold records; save each to a file of its own")
                holder = key
                yield from self._array()
            else:
                has_empty_array = has_empty_array or first == b"]"
                self._skip_value()
            if self._peek() != b"}":
                self._expect(b",")
        if not holder and not has_empty_array:
            raise DataError(f"{self._file}: {_SHAPE}; for an object a line, set `format` to jsonl")
        self._expect(b"}")

    def _skip_value(self) -> None:
        value = self._match(_VALUE)
        try:
            msgspec.json.decode(value[0], type=msgspec.Raw)
        except msgspec.DecodeError as error:
            raise self._error("this is not valid JSON; correct it") from error
        self._at = value.end()

    def _first_element(self) -> bytes:
        end = self._match(_RECORDS_START).end()
        return self._text[end : end + 1]

    def _peek(self) -> bytes:
        self._take(_NEXT)
        return self._text[self._at : self._at + 1]

    def _expect(self, token: bytes) -> None:
        if self._peek() != token:
            raise self._error(f"expected {token.decode()!r}; correct the JSON")
        self._at += 1

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        match = self._match(pattern)
        self._at = match.end()
        return match

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        while (match := pattern.match(self._text, self._at)) is None:
            if len(self._text) - self._at > MAX_RECORD_BYTES or not self._read_more():
                raise self._error(
                    f"the JSON is malformed or cut short, or this value is over {MAX_RECORD_BYTES >> 20} MiB "
                    f"or {MAX_DEPTH} levels deep; correct it"
                )
        return match

    def _read_more(self) -> bool:
        block = next(self._blocks, None)
        self._line += self._text.count(b"\n", 0, self._at)
        self._text, self._at = self._text[self._at :] + (block or b""), 0
        return block is not None

    def _error(self, problem: str) -> DataError:
        line = self._line + self._text.count(b"\n", 0, self._at)
        found = self._text[self._at : self._at + 200].decode(errors="ignore").strip()
        return DataError(f"{self._file}, line {line}, at {shown(found) if found else 'the end'}: {problem}")
