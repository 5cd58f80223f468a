"""Asks an Airflow about itself, without loading it into the command."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from airflow_nova.errors import NotConfiguredError, UnavailableError


def ask_airflow(environment: Mapping[str, str], question: str, *arguments: str, seconds: float) -> Any:
    command = [sys.executable, "-P", "-m", "airflow_nova.plugins.probes", question, *arguments]
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise UnavailableError(f"Airflow did not answer in {seconds:g} s; try `airflow db check`") from None
    said = json.loads(done.stdout or "{}")
    if "answer" not in said:
        raise NotConfiguredError(
            f"Airflow does not start ({said.get('error', f'exit code {done.returncode}')}); "
            "`airflow config list` or `airflow db check` shows why"
        )
    return said["answer"]
