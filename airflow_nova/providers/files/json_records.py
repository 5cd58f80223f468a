"""Reads JSON and JSON Lines. Values stay in their own spelling, so no number passes through a float."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, repeat

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.files.chunk import Chunk, Spelling, null_where, shown, without
from airflow_nova.providers.files.data_file import MAX_COLUMNS, MAX_RECORD_BYTES, DataFile
from airflow_nova.providers.files.json_split import Document, is_sequence, split_run

Record = dict[str, msgspec.Raw]
_CHUNK_CELLS = 1 << 21
decode_record = msgspec.json.Decoder(Record).decode
_decode_records = msgspec.json.Decoder(list[Record]).decode
_decode_strings = msgspec.json.Decoder(list[str]).decode
_compact = partial(msgspec.json.format, indent=-1)
BAD_JSON = (msgspec.DecodeError, RecursionError)


def with_true_format(file: DataFile) -> DataFile:
    """Many tools write JSON Lines under the name .json, and some the reverse."""
    start = next(file.blocks()).lstrip()
    is_lines = not start or is_sequence(start) or (file.format == "jsonl" and not start.startswith(b"["))
    return replace(file, options=file.options.model_copy(update={"format": "jsonl" if is_lines else "json"}))


def read_json(file: DataFile) -> Iterator[Chunk]:
    keys: set[str] = set()
    for text, records, numbers in _lines(file) if file.format == "jsonl" else _array(file):
        names = list(dict.fromkeys(chain.from_iterable(records)))
        keys.update(names)
        if len(keys) > MAX_COLUMNS:
            raise DataError(f"{file}: has over {MAX_COLUMNS} different keys; nest those that vary under one")
        # Sparse records would otherwise make a chunk far larger than its text.
        step = _CHUNK_CELLS // (len(names) or 1)
        colons = 0
        for start in range(0, len(records), step):
            some, their_numbers = records[start : start + step], numbers[start : start + step]
            columns, spellings = {}, {}
            for name in names:
                tokens = b"\0".join(map(dict.get, some, repeat(name), repeat(b"")))
                columns[name], spellings[name], present = json_column(tokens, file.options.null_values)
                colons += tokens.count(b":") + present * (1 + name.count(":"))
            yield Chunk(columns, their_numbers, spellings, usual_mark=".")
        # The decoder keeps only the last value of a repeated key, which leaves a colon unaccounted for.
        if colons != text.count(b":"):
            _refuse_repeated_keys(file, text, numbers)


def _lines(file: DataFile) -> Iterator[tuple[bytes, list[Record], pa.Array]]:
    line, rest = 1, b""
    for block in chain(file.blocks(), [b"\n"]):
        text, ended, rest = (rest + block).rpartition(b"\n")
        if ended:
            lines = list(map(bytes.strip, (text + ended).splitlines()))
            places = range(line, line + len(lines))
            line += len(lines)
            numbers = pa.array(list(compress(places, lines)), pa.int64())
            yield text, _decode_each(file, list(filter(None, lines)), numbers), numbers
        if len(rest) > MAX_RECORD_BYTES:
            raise DataError(
                f"{file.at(line)}: is longer than {MAX_RECORD_BYTES >> 20} MiB; "
                "if the file is one JSON array, set `format` to json"
            )


def _array(file: DataFile) -> Iterator[tuple[bytes, list[Record], pa.Array]]:
    number = 1
    for run in Document(file, file.blocks()).runs():
        try:
            records = _decode_records(b"[%b]" % run)
        except BAD_JSON:
            texts = split_run(run)
            records = _decode_each(file, texts, pa.arange(number, number + len(texts)))
        yield run, records, pa.arange(number, number + len(records))
        number += len(records)


def _decode_each(file: DataFile, texts: Sequence[bytes], numbers: pa.Array) -> list[Record]:
    records: list[Record] = []
    try:
        # `extend` keeps what came before the failure, which tells where that is.
        records.extend(map(decode_record, texts))
    except BAD_JSON as error:
        at = len(records)
        hint = ", or set `format` to json if records span lines" if file.format == "jsonl" else ""
        offset = re.search(r"\(byte (\d+)\)", str(error))
        near = texts[at][max(0, int(offset[1]) - 30) if offset else 0 :].decode(errors="ignore")
        raise DataError(
            f"{file.at(numbers[at].as_py())}: expected a JSON object, but found {shown(near)} ({error}); "
            f"correct it{hint}"
        ) from error
    return records


def json_column(joined: bytes, null_values: list[str]) -> tuple[pa.Array, Spelling, int]:
    """From a key's JSON values with NULs between them: its text, spelling and count of records."""
    tokens = pc.split_pattern(pa.array([joined], pa.binary()), "\0").flatten()
    is_absent = pc.equal(pc.binary_length(tokens), 0)
    values = null_where(pc.or_(is_absent, pc.equal(tokens, b"null")), tokens)
    is_string = pc.starts_with(tokens, '"')
    if is_string.true_count:
        values = pc.if_else(is_string, pc.binary_slice(values, 1, -1), values)
    if b"\\" in joined:
        is_escaped = pc.and_(is_string, pc.match_substring(tokens, "\\"))
        strings = _decode_strings(b"[%b]" % b",".join(tokens.filter(is_escaped).to_pylist()))
        values = pc.replace_with_mask(values, is_escaped, pa.array(strings, pa.binary()))
    if b"{" in joined or b"[" in joined:
        # Without its layout, a nested value is the same text however the file was indented.
        is_nested = pc.or_(pc.starts_with(tokens, "{"), pc.starts_with(tokens, "["))
        nested = list(map(_compact, tokens.filter(is_nested).to_pylist()))
        values = pc.replace_with_mask(values, is_nested, pa.array(nested, pa.binary()))
    values = without(null_values, values.view(pa.string()))
    string_count = pc.and_(is_string, values.is_valid()).true_count
    spelling = Spelling.STRING if string_count else Spelling.FREE
    if string_count + values.null_count < len(values):
        spelling |= Spelling.MACHINE
    return values, spelling, is_absent.false_count


def _refuse_repeated_keys(file: DataFile, text: bytes, numbers: pa.Array) -> None:
    texts = filter(bytes.strip, text.splitlines()) if file.format == "jsonl" else split_run(text)
    for number, record in zip(numbers.to_pylist(), texts, strict=True):
        pairs = json.loads(record, object_pairs_hook=list, parse_int=str)
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise DataError(f"{file.at(number)}: the key {shown(key)} appears {count} times; keep one")
