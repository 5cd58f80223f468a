"""The kernel's end of the socket to the task that runs the notebook."""

import json
import os
import socket
from typing import Any

from airflow_nova.errors import NovaError

SOCKET_VARIABLE = "NOVA_TASK_SOCKET"


def in_task() -> bool:
    return SOCKET_VARIABLE in os.environ


def ask_task(**request: str) -> dict[str, Any]:
    with socket.socket(socket.AF_UNIX) as channel:
        channel.connect(os.environ[SOCKET_VARIABLE])
        channel.sendall(json.dumps(request).encode() + b"\n")
        with channel.makefile("rb") as reply:
            answer: dict[str, Any] = json.load(reply)
    if "error" in answer:
        raise NovaError(answer["error"])
    return answer
