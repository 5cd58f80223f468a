"""What the tests' Postgres and MySQL databases have in common."""

import secrets
from dataclasses import dataclass, field, replace
from typing import ClassVar

from airflow_nova.resources.connection import Connection


@dataclass(frozen=True)
class Database:
    """A subclass adds `execute`, which runs and commits SQL, and returns the rows of its last statement."""

    type: ClassVar[str]
    options: ClassVar[dict] = {}

    port: int
    name: str
    user: str
    password: str = field(repr=False)

    @property
    def url(self):
        return f"{self.type}://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.name}"

    @property
    def connection(self):
        return Connection(
            name="shop",
            type=self.type,
            config={"host": "127.0.0.1", "port": str(self.port), "database": self.name, **self.options},
            secret={"user": self.user, "password": self.password},
        )

    def create_database(self, options=""):
        name = f"db_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return replace(self, name=name)
