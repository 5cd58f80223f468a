"""The `--group` option of commands on things that a group owns."""

from typing import Annotated

import typer

from airflow_nova.client import Client
from airflow_nova.errors import ConfigError

OwnerGroup = Annotated[
    str | None, typer.Option("--group", "-g", help="The owner group; your only one when omitted.")
]


def owner_group(client: Client, given: str | None) -> str:
    if given:
        return given
    match client.me()["groups"]:
        case [str(only)]:
            return only
        case []:
            raise ConfigError("you are in no group; ask an administrator to add you to one")
        case groups:
            raise ConfigError(f"you are in several groups; choose one with --group: {', '.join(groups)}")
