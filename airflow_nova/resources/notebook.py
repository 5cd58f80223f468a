"""The `notebook` task, and the form in which a notebook is stored."""

import ast
import json
import re
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import Model, Text, spelled

NOTEBOOK_NAME = r"[A-Za-z0-9][A-Za-z0-9._ -]{0,127}\.ipynb"
NOTEBOOK_NAME_RULE = "up to 128 letters, digits, dots, spaces, dashes and underscores, then .ipynb"
OBJECT_VERSION = r"[!-~]{1,128}"
_PARAM_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"
_MOST_PARAMETERS = 32
_PARAMETER_CELL_CHARACTERS = 100_000

NotebookParamName = Annotated[str, spelled(_PARAM_NAME, "a Python name of up to 64 characters")]
NotebookName = Annotated[str, spelled(NOTEBOOK_NAME, NOTEBOOK_NAME_RULE)]
ObjectVersion = Annotated[str, spelled(OBJECT_VERSION, "a version as a publish answered it")]


class Notebook(Model):
    file: str | None = None
    """A notebook of the bundle. A deploy pins its content."""
    name: NotebookName | None = None
    """Instead of `file`: a notebook that the owner group has published."""
    object_version: ObjectVersion | None = None
    """The version of the published notebook."""
    params: dict[NotebookParamName, Text] = Field(default={})
    """They reach the notebook as text, and override the pipeline's params."""
    connections: list[str] = Field(default=[])
    """The connections that the notebook may ask for with `airflow_nova.connection(name)`."""

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if (self.file is None) == (self.name is None) or (self.name is None) != (self.object_version is None):
            raise ValueError("give either `file`, or `name` and `objectVersion`")
        return self


def strip_notebook(content: bytes) -> bytes:
    """The notebook without outputs or widget state, which may hold data and change on every save."""
    notebook = _parse(content)
    notebook["metadata"].pop("widgets", None)
    for position, cell in enumerate(notebook["cells"]):
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
        if notebook["nbformat_minor"] >= 5:
            cell.setdefault("id", f"cell-{position}")
    return json.dumps(notebook, sort_keys=True, separators=(",", ":")).encode()


def declared_parameters(content: bytes) -> dict[str, str]:
    """The `name = literal` lines of the first cell tagged `parameters`, with each default as text."""
    source = next(
        ("".join(cell["source"]) for cell in _parse(content)["cells"] if _holds_parameters(cell)), ""
    )
    # Without the last piece, which is empty or was cut short.
    lines = f"{source}\n"[:_PARAMETER_CELL_CHARACTERS].split("\n")[:-1]
    parameters: dict[str, str] = {}
    for name, default in filter(None, map(_literal_assignment, lines)):
        parameters.setdefault(name, default)
    return dict(list(parameters.items())[:_MOST_PARAMETERS])


def _holds_parameters(cell: dict[str, Any]) -> bool:
    tags = cell["metadata"].get("tags")
    return isinstance(tags, list) and "parameters" in tags


def _literal_assignment(line: str) -> tuple[str, str] | None:
    try:
        match ast.parse(line).body:
            case [
                ast.Assign(targets=[ast.Name(id=name)], value=node)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as node)
            ] if re.fullmatch(_PARAM_NAME, name):
                value = ast.literal_eval(node)
            case _:
                return None
    except (SyntaxError, ValueError, TypeError, OverflowError, MemoryError, RecursionError):
        return None
    # An escape in a string can spell half a character, which no answer can carry.
    text = (
        value.encode(errors="replace")
        if isinstance(value, str)
        else line.encode()[node.col_offset : node.end_col_offset]
    )
    return name, text.decode()


def _parse(content: bytes) -> dict[str, Any]:
    try:
        notebook: Any = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"not an nbformat 4 notebook: it is not JSON ({error})") from None
    match notebook:
        case {"nbformat": 4, "cells": list(cells)} if all(map(_is_cell, cells)):
            notebook = {"metadata": {}, "nbformat_minor": 0} | notebook
            if isinstance(notebook["metadata"], dict) and isinstance(notebook["nbformat_minor"], int):
                return notebook
    raise ConfigError("not an nbformat 4 notebook; save it again from Jupyter")


def _is_cell(cell: Any) -> bool:
    match cell:
        case {"cell_type": str(), "source": str() | list() as source}:
            has_metadata = isinstance(cell.setdefault("metadata", {}), dict)
            return has_metadata and all(isinstance(line, str) for line in source)
    return False
