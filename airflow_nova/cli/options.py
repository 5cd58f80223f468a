"""Arguments that several commands share."""

from __future__ import annotations

import getpass
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from airflow_nova.errors import ConfigError

BundleFolder = Annotated[
    Path, typer.Argument(metavar="[DIR]", help="The bundle's folder.", show_default=False)
]
TargetName = Annotated[
    str | None, typer.Option("--target", "-t", help="The target; the first development one when omitted.")
]
Params = Annotated[
    list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="Override a parameter.")
]
OnlyPipeline = Annotated[str | None, typer.Option(metavar="PIPELINE", help="Just this pipeline.")]
OnlyTask = Annotated[str | None, typer.Option(metavar="NAME", help="Just this task.")]
RunDate = Annotated[
    datetime | None,
    typer.Option("--date", formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The run's date."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each, instead of a table.")]
HERE = Path()


def parse_pairs(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            # Not quoted: it may be a secret.
            raise ConfigError(f"{option} takes NAME=VALUE, and one of them has no `=`")
    return dict(pair.split("=", 1) for pair in pairs or ())


def names_a_server() -> bool:
    """With a token alone, the local server: the command must then have that token's rights and no more."""
    return bool(os.environ.get("NOVA_URL") or os.environ.get("NOVA_TOKEN"))


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return "user"
