"""Python rules, which are users' code: they run in a process of their own, once for each distinct value."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError, TaskError
from airflow_nova.providers.scrubbed_environment import scrubbed_environment
from airflow_nova.resources.recipe import Rule

_SCRIPT = Path(__file__).with_name("python_process.py")


class Outcomes(NamedTuple):
    texts: pa.Array
    were_typed: pa.Array
    messages: pa.Array
    """NULL where the value is valid."""


class PythonRules:
    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "python"
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def apply(self, name: str, rule: Rule, texts: pa.Array) -> Outcomes:
        """Where a text is NULL and the rule does not take those, so are its outcomes."""
        coded = texts.dictionary_encode(null_encoding="encode" if rule.nulls else "mask")
        answer = self._ask(name, [name, rule.python, rule.type or "varchar", coded.dictionary.to_pylist()])
        if isinstance(answer, str):
            raise ConfigError(f"the code of the rule {name} does not load: {answer}")
        columns = zip(*answer, strict=True) if answer else ((), (), ())
        kinds = (pa.string(), pa.bool_(), pa.string())
        return Outcomes(
            *(pa.array(c, kind).take(coded.indices) for c, kind in zip(columns, kinds, strict=True))
        )

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()

    def _ask(self, name: str, request: list[object]) -> list[list[object]] | str:
        with self._turn:
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps(request).encode() + b"\n")
                process.stdin.flush()
            line = process.stdout.readline()
        if not line.endswith(b"\n"):
            raise TaskError(
                f"the process of the Python rules ended, with {process.wait()}, in the rule {name}"
            )
        answer: list[list[object]] | str = json.loads(line)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        self._folder.mkdir()
        return subprocess.Popen(
            [sys.executable, "-P", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder,
            env=scrubbed_environment(self._folder) | {"TMPDIR": str(self._folder)},
        )
