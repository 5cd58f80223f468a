"""Names the extra that a missing library comes with."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow_nova.errors import NotConfiguredError


@contextmanager
def needs_extra(extra: str, subject: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise NotConfiguredError(
            f"{subject} needs {error.name}; install 'airflow-nova[{extra}]' where Nova runs"
        ) from None
