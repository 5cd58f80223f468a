"""A YAML or JSON file as plain data, with the line of every key.

Every scalar is read as text and the models convert it, so `0042`, `no` and `2025-05-06` stay as written.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from airflow_nova.errors import ConfigError
from airflow_nova.resources.placeholders import PLACEHOLDER
from airflow_nova.resources.problems import KeyPath

DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")
MAX_FILE_BYTES = 5 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 300_000

# A placeholder's braces would end a `{key: value}` mapping, so they are hidden from the parser.
_HIDDEN_PLACEHOLDER = re.compile("\\$\ue000([A-Za-z0-9_.]+)\ue001")


class DocumentError(ConfigError):
    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Document:
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def line_of(self, path: KeyPath) -> int:
        """The line of the key, or of its nearest parent if the key is missing."""
        return next((self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines), 1)


def read_text(path: Path) -> str:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise DocumentError(f"the file has {size:,} bytes and the limit is 5 MiB; split it")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DocumentError("the file is not UTF-8; save it with that encoding") from None


def read_document(path: Path) -> Document:
    return parse_document(read_text(path))


def parse_document(text: str) -> Document:
    text = PLACEHOLDER.sub("$\ue000\\1\ue001", text)
    try:
        _refuse_deep_nesting(text)
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        opened = error.context_mark
        mark = error.problem_mark or opened
        context = f" {error.context} from line {opened.line + 1}" if opened else ""
        raise DocumentError(
            f"not valid YAML: {error.problem}{context}", mark.line + 1 if mark else 1
        ) from None
    except yaml.YAMLError as error:
        raise DocumentError(f"not valid YAML: {str(error).splitlines()[0]}") from None
    if not isinstance(root, yaml.MappingNode):
        raise DocumentError("the file should hold keys with values, such as `name: daily`")
    document = Document()
    document.data = _convert(root, (), document.lines)
    return document


def _refuse_deep_nesting(text: str) -> None:
    """libyaml composes recursively in C, where running out of stack is a crash."""
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise DocumentError(f"values are nested more than {MAX_DEPTH} deep", line)


def _convert(node: yaml.Node, path: KeyPath, lines: dict[KeyPath, int]) -> Any:
    line = node.start_mark.line + 1
    lines.setdefault(path, line)
    if len(lines) > MAX_VALUES or len(path) > MAX_DEPTH:
        raise DocumentError(
            f"the file expands to over {MAX_VALUES:,} values or {MAX_DEPTH} levels; split it", line
        )
    if isinstance(node, yaml.SequenceNode):
        return [_convert(item, (*path, index), lines) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else _text(node)
    entries = _entries(node)
    lines.update({(*path, name): key.start_mark.line + 1 for name, (key, _) in entries.items()})
    return {name: _convert(value, (*path, name), lines) for name, (_, value) in entries.items()}


def _entries(mapping: yaml.Node, may_merge: bool = True) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
    for key, value in mapping.value:
        line = key.start_mark.line + 1
        if key.tag.endswith(":merge"):
            if not (may_merge and isinstance(value, yaml.MappingNode)):
                raise DocumentError("`<<` takes one anchor, of keys that have no `<<` themselves", line)
            merged |= _entries(value, may_merge=False)
        elif not isinstance(key, yaml.ScalarNode):
            raise DocumentError(
                "a key must be plain text; put quotes around a value that starts with {", line
            )
        elif (name := _text(key)) in own:
            raise DocumentError(f"the key {name} appears twice; remove one", line)
        else:
            own[name] = key, value
    return merged | own


def _text(node: yaml.ScalarNode) -> str:
    return _HIDDEN_PLACEHOLDER.sub(r"${\1}", node.value)
