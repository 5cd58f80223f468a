"""What the services need from the place where users and groups are kept. `plugins` implements it."""

from typing import Protocol


class Directory(Protocol): ...
