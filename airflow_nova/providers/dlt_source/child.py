"""The process that runs a dlt source. It reads a request on standard input, and writes a record a line.

Its last line is the outcome, after an empty one. Whatever the user's code prints goes to standard error.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import dlt
import simplejson  # type: ignore[import-untyped]
from dlt.common import json
from dlt.common.configuration.container import Container
from dlt.common.json import custom_encode
from dlt.common.pipeline import StateInjectableContext
from dlt.extract import DltResource, DltSource
from dlt.extract.exceptions import DataItemRequiredForDynamicTableHints

# dlt's own encoder makes text of a decimal, and null of a NaN.
_encode = simplejson.JSONEncoder(use_decimal=True, allow_nan=False, default=custom_encode).encode


def main() -> None:
    request = simplejson.load(sys.stdin)
    outcome: dict[str, Any]
    ending: dict[str, Any]
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)
        try:
            state = json.typed_loads(request["state"] or "{}")
            with Container().injectable_context(StateInjectableContext(state=state)):
                source = _source(request)
                if request["table"] is None:
                    outcome = {name: _hints(each) for name, each in source.selected_resources.items()}
                else:
                    out.writelines(_lines(source.with_resources(request["table"])))
                    outcome = {"state": json.typed_dumps(state, sort_keys=True) if _holds_any(state) else ""}
            ending = {"outcome": outcome}
        except Exception as error:
            cause = error.__cause__ or error
            ending = {"error": f"{type(cause).__name__}: {cause}"}
        out.write(f"\n{_encode(ending)}\n")


def _source(request: dict[str, Any]) -> DltSource:
    if folder := request["folder"]:
        sys.path.insert(0, folder)
    found = getattr(importlib.import_module(request["module"]), request["source"])
    is_ready = isinstance(found, DltSource) or (isinstance(found, DltResource) and found.args_bound)
    made = found if is_ready and not request["arguments"] else found(**request["arguments"])
    return made if isinstance(made, DltSource) else dlt.source(lambda: made, name=request["source"])()


def _hints(resource: DltResource) -> dict[str, Any]:
    try:
        return dict(resource.compute_table_schema().get("columns", {}))
    except DataItemRequiredForDynamicTableHints:
        return {}


def _lines(source: DltSource) -> Iterator[str]:
    number = 0
    for item in source:
        for record in item.to_pylist() if hasattr(item, "to_pylist") else [item]:
            number += 1
            try:
                yield _encode(record) + "\n"
            except (TypeError, ValueError) as error:
                field = next((name for name, value in dict(record).items() if not _fits(value)), "")
                raise ValueError(f"record {number:,}, field {field}: {error}") from None


def _fits(value: Any) -> bool:
    try:
        _encode(value)
    except (TypeError, ValueError):
        return False
    return True


def _holds_any(state: Any) -> bool:
    return any(map(_holds_any, state.values())) if isinstance(state, dict) else True


if __name__ == "__main__":
    main()
