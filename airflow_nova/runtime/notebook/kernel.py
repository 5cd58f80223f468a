"""The kernel of a notebook task: this Python, an empty folder, and none of the task's environment."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from airflow_nova.providers.scrubbed_environment import scrubbed_environment

KERNEL_NAME = NATIVE_KERNEL_NAME


def scrubbed_kernel(folder: Path, variables: Mapping[str, str]) -> type[AsyncKernelManager]:
    work = folder / "work"
    work.mkdir()
    environment = {**scrubbed_environment(work), **variables}

    class ScrubbedKernelManager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(
                # With no folders to search, the native kernel is this interpreter.
                kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
                transport="ipc",
                ip=str(folder / "kernel"),
                **options,
            )

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # What cells print belongs in the executed copy, where secrets are masked, and not in the log.
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            await super().start_kernel(**{**options, **quiet, "env": environment, "cwd": str(work)})

    return ScrubbedKernelManager
