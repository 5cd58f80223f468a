"""Threads for the routes that call Airflow's API in process, or wait for a worker."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread

Answer = TypeVar("Answer")
_THREADS = CapacityLimiter(16)


def in_own_threads(route: Callable[..., Answer]) -> Callable[..., Awaitable[Answer]]:
    """Airflow's routes, and tasks' heartbeats, need the server's pool, which waiting routes would fill."""

    @wraps(route)
    async def run(**arguments: Any) -> Answer:
        return await to_thread.run_sync(partial(route, **arguments), limiter=_THREADS)

    return run
