"""Gets secrets from a prompt, standard input or the environment, so that none is on the command line."""

from __future__ import annotations

import os
import sys
from typing import Annotated

import typer

from airflow_nova.cli.options import parse_pairs
from airflow_nova.errors import ConfigError

Secrets = Annotated[
    list[str] | None,
    typer.Option(
        "--secret",
        metavar="FIELD[=VALUE]",
        help="A secret field. Without a value it is asked for, or read from standard input.",
    ),
]
SecretVariables = Annotated[
    list[str] | None,
    typer.Option(
        "--secret-env", metavar="FIELD=VARIABLE", help="A secret field from an environment variable."
    ),
]


def read_secrets(fields: list[str] | None, variables: list[str] | None) -> dict[str, str]:
    given = parse_pairs([field for field in fields or () if "=" in field], "--secret")
    for field, variable in parse_pairs(variables, "--secret-env").items():
        given[field] = read_variable(variable, f"--secret-env {field}")
    return given | _ask([field for field in fields or () if "=" not in field])


def read_password(confirm: bool) -> str:
    """Never an argument: other users of the machine could read it, and the shell would remember it."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=confirm, err=True))
    return sys.stdin.readline().rstrip("\r\n")


def read_variable(variable: str, option: str) -> str:
    if not os.environ.get(variable):
        # Not quoted: it may be the secret itself, given in place of a name.
        raise ConfigError(f"{option} must name an environment variable that is set")
    return os.environ[variable]


def _ask(fields: list[str]) -> dict[str, str]:
    if not fields or sys.stdin.isatty():
        return {field: typer.prompt(field, hide_input=True, err=True) for field in fields}
    text = sys.stdin.read().replace("\r\n", "\n").removesuffix("\n")
    # A single field may span lines, as a private key does.
    values = [text] if len(fields) == 1 else text.split("\n")
    if len(values) != len(fields) or not all(values):
        raise ConfigError(f"standard input must hold a line for each of: {', '.join(fields)}")
    return dict(zip(fields, values, strict=True))
