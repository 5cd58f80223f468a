"""Runs checks side by side, so that a system which hangs holds up no other."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from airflow_nova.errors import NovaError


class Warn(str):
    """It works, and deserves a look."""


Check = Callable[[], str]
"""Says what it found, or raises an error that names the fix."""


class Finding(NamedTuple):
    name: str
    state: Literal["ok", "warn", "FAIL"]
    text: str


def run_checks(checks: Mapping[str, Check], seconds: float) -> Iterator[Finding]:
    # Libraries log their failures, with addresses and answers in them.
    logging.disable()
    findings: dict[str, Finding] = {}

    def run(name: str) -> None:
        try:
            text = checks[name]()
            findings[name] = Finding(name, "warn" if isinstance(text, Warn) else "ok", text)
        except NovaError as error:
            findings[name] = Finding(name, "FAIL", str(error))
        except Exception as error:
            # Only Nova's own messages are known to hold no secret.
            findings[name] = Finding(
                name, "FAIL", f"{type(error).__name__}; check its settings and that it is up"
            )

    threads = {name: threading.Thread(target=run, args=(name,), daemon=True) for name in checks}
    for thread in threads.values():
        thread.start()
    # A check that was given the same time has a moment to say so in its own words.
    deadline = time.monotonic() + seconds + 1
    for name, thread in threads.items():
        thread.join(max(deadline - time.monotonic(), 0))
        silence = f"no answer in {seconds:g} s; check its address, and any firewall on the way"
        yield findings.get(name) or Finding(name, "FAIL", silence)
    logging.disable(logging.NOTSET)
