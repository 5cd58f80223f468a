"""How much memory there is to share out."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@cache
def machine_memory() -> int:
    """In bytes: the container's limit, if it has one."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # The file says "max" where there is none.
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total
