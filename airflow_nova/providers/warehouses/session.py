"""One connection to a system, through its driver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import pyarrow as pa

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.resources.connection import Connection

BATCH_ROWS = 16_384
CONNECT_SECONDS = 15
_LONGEST_REASON = 400
Fetched: TypeAlias = pa.Array | Sequence[Any]
"""One column of a batch: Arrow's, or Python's values from a driver that has no Arrow fetch."""
Batches = Generator[Sequence[Fetched], None, None]


class Session(ABC):
    errors: tuple[type[Exception], ...]
    """What the driver raises."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.fields = connection.config | connection.secret
        with self.translated(f"connection {connection.name}"):
            self.link = self.connect()

    @abstractmethod
    def connect(self) -> Any: ...

    @abstractmethod
    def batches(self, sql: str) -> Batches:
        """Holds only a few batches at a time."""

    @abstractmethod
    def is_outage(self, error: Any) -> bool:
        """Whether trying again may succeed."""

    def rows(self, sql: str) -> list[Sequence[Any]]:
        """For short answers."""
        with self.link.cursor() as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()]

    def close(self) -> None:
        with self.translated(f"connection {self.connection.name}"):
            self.link.close()

    def field(self, key: str) -> str:
        if not self.fields.get(key):
            raise ConfigError(f"connection {self.connection.name} has no {key}; add it")
        return self.fields[key]

    @contextmanager
    def translated(self, subject: str) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            raise self.translate(error, subject) from None

    def translate(self, error: Exception, subject: str) -> NovaError:
        reason = without_secrets(str(error), self.connection)
        if self.is_outage(error):
            return UnavailableError(f"{subject}: the server did not answer: {reason}")
        return ConfigError(f"{subject}: {reason}")


def without_secrets(message: str, connection: Connection) -> str:
    """On one short line."""
    for key, value in connection.secret.items():
        if key != "user" and value:
            message = message.replace(value, "***")
    return " ".join(message.split())[:_LONGEST_REASON]
