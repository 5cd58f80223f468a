"""What the behaviour suite needs to know of a connector. Each file in cases/ registers some."""

from dataclasses import dataclass, field

from airflow_nova.resources.connection import Connection

PEOPLE = [{"id": 1, "name": "Ada"}, {"id": 2, "name": "Zoë 🙂"}, {"id": 9007199254740993, "name": "O'Neil"}]
CASES = {}


@dataclass
class SourceCase:
    connection: Connection
    table: str
    rows: list
    """By the source's column names. Only these columns are compared, and in any order."""
    options: dict = field(default_factory=dict)
    """Other keys of `from`."""
    add: object = None
    """Adds rows to the source, and returns them."""
    incremental: dict = field(default_factory=lambda: {"read": "incremental"})
    broken: Connection | None = None
    """One that the system refuses."""
    files: dict = field(default_factory=dict)


@dataclass
class SinkCase:
    connection: Connection
    schema: str
    rows: object
    """Reads a table's rows back without Nova's sink."""
    config: dict = field(default_factory=dict)
    keeps_rows: bool = True
    """False if it only passes on each row that it gets."""


@dataclass
class UnservedCase:
    """No server of this system can be had, so its driver only meets a socket that hangs up."""

    connection: Connection


def case(name, kind):
    """Registers a generator that takes pytest's `request` and yields the case."""

    def register(generator):
        CASES[name, kind] = generator
        return generator

    return register
