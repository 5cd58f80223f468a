"""Names the extra that a missing library comes with."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_nova.errors import NotConfiguredError


@contextmanager
def needs_extra(extra: str | None, subject: str) -> Iterator[None]:
    """With no extra, as for another package's connector, it names the library."""
    try:
        yield
    except ModuleNotFoundError as error:
        wanted = f"'airflow-nova[{extra}]'" if extra else error.name
        raise NotConfiguredError(f"{subject} needs {error.name}; install {wanted} where Nova runs") from None
