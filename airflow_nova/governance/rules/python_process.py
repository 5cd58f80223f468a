"""The process in which Python rules run. It is started as a script, and needs the standard library only.

Each line of input is a rule and some values, and is answered by one line with an outcome for each.
"""

import json
import os
import signal
import sqlite3
import sys
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

CPU_SECONDS_PER_VALUE = 10
_CHARACTERS_IN_MEMORY = 2**27
_CHARACTERS_PER_ENTRY = 250
_LONGEST_MESSAGE = 1000
_READERS: dict[str, Callable[[str], Any]] = {
    "varchar": str,
    "boolean": lambda text: text == "true",
    "integer": int,
    "bigint": int,
    "real": float,
    "double": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
}
Outcome = tuple[str | None, bool, str | None]
"""The value as text, whether it was other than text, and, if it is invalid, the message."""


class TooSlow(BaseException):
    pass


class Memo:
    """Every outcome so far: in memory at first, and then in a temporary file."""

    def __init__(self) -> None:
        self._near: dict[tuple[str, str | None], Outcome] = {}
        self._room = _CHARACTERS_IN_MEMORY
        self._far = sqlite3.connect("")
        self._far.execute("CREATE TABLE memo (key TEXT PRIMARY KEY, outcome TEXT) WITHOUT ROWID")

    def get(self, rule: str, text: str | None, compute: Callable[[str | None], Outcome]) -> Outcome:
        if known := self._near.get((rule, text)):
            return known
        if self._room > 0:
            outcome = self._near[rule, text] = compute(text)
            self._room -= _CHARACTERS_PER_ENTRY + len(text or "") + len(outcome[0] or "")
            return outcome
        key = json.dumps([rule, text])
        for (stored,) in self._far.execute("SELECT outcome FROM memo WHERE key = ?", [key]):
            return tuple(json.loads(stored))
        outcome = compute(text)
        self._far.execute("INSERT INTO memo VALUES (?, ?)", [key, json.dumps(outcome)])
        return outcome


def _load(name: str, code: str, kind: str) -> Callable[[str | None], Outcome]:
    names: dict[str, Any] = {"__name__": name}
    exec(compile(code, name, "exec"), names)
    function, read = names["rule"], _READERS[kind.replace("(", " ").split()[0]]

    def compute(text: str | None) -> Outcome:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_PER_VALUE)
            try:
                return _outcome(function(None if text is None else read(text)))
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except BaseException as error:
            return None, False, _storable(f"the rule raised {type(error).__name__}: {error}")

    return compute


def _outcome(returned: Any) -> Outcome:
    if not isinstance(returned, tuple | list) or len(returned) != 3:
        raise TypeError("a rule must return (valid, value, message)")
    valid, value, message = returned
    if not valid:
        return None, False, _storable(str(message or ""))
    match value:
        case None:
            return None, False, None
        case str():
            value.encode()  # Half of a surrogate pair cannot be stored.
            return value, False, None
        case bool():
            return str(value).lower(), True, None
        case Decimal():
            return format(value, "f"), True, None
        case int() | float() | date() | time():
            return str(value), True, None
    raise TypeError(f"a column cannot hold a {type(value).__name__}")


def _storable(message: str) -> str:
    return message[:_LONGEST_MESSAGE].encode(errors="replace").decode()


def _give_up(*_: object) -> None:
    raise TooSlow(f"one value took over {CPU_SECONDS_PER_VALUE} s")


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    # What a rule prints may hold data, and must not mix with the answers.
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, sys.stdin.fileno())
    os.dup2(nowhere, sys.stdout.fileno())
    signal.signal(signal.SIGVTALRM, _give_up)
    memo, rules = Memo(), {}
    for line in requests:
        name, code, kind, texts = json.loads(line)
        answer: list[Outcome] | str
        try:
            if name not in rules:
                rules[name] = _load(name, code, kind)
        except BaseException as error:
            answer = _storable(f"{type(error).__name__}: {error}")
        else:
            answer = [memo.get(name, text, rules[name]) for text in texts]
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
