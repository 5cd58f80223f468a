"""`nova connection`."""

from __future__ import annotations

import os
import re
from typing import Annotated, Any

import typer

from airflow_nova.cli.options import parse_pairs
from airflow_nova.cli.output import complain, print_json_line, print_table
from airflow_nova.cli.owner_group import OwnerGroup, owner_group
from airflow_nova.cli.secret_input import Secrets, SecretVariables, read_secrets, read_variable
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings

app = typer.Typer(help="Save the addresses and secrets that pipelines use.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The connection's name.", show_default=False)]
Personal = Annotated[bool, typer.Option("--personal", help="Your own connection, which no pipeline can use.")]
Managed = Annotated[bool, typer.Option("--managed", help="A connection that administrators manage.")]
# With a space, so that it cannot be the name of a secret field.
_URL_PROMPT = "Connection URL"
_AIRFLOW_SECONDS = 120


@app.command()
def create(
    name: Name,
    group: OwnerGroup = None,
    personal: Personal = False,
    usable_by: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Make it managed, for this group's pipelines.")
    ] = None,
    url_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Read the URL from this environment variable.")
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--type", help="Instead of a URL: the type, with --config and --secret.")
    ] = None,
    config: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting that is no secret.")
    ] = None,
    secret: Secrets = None,
    secret_env: SecretVariables = None,
) -> None:
    """Create a connection from a URL such as postgresql://user:password@host/database.

    The URL is asked for, or read from standard input.
    """
    from airflow_nova.resources.connection import Connection

    if "://" in name:
        raise ConfigError(
            "give the connection's name here; the URL is asked for, or read from standard input"
        )
    if kind and url_env:
        raise ConfigError("give --type or --url-env, not both")
    client = Client()
    scope, path = _locate(client, name, group, personal, managed=bool(usable_by))
    settings = parse_pairs(config, "--config")
    secrets = read_secrets([*([] if kind or url_env else [_URL_PROMPT]), *(secret or ())], secret_env)
    if not kind:
        url = read_variable(url_env, "--url-env") if url_env else secrets.pop(_URL_PROMPT)
        parsed = Connection.from_url(name, url.strip())
        kind, settings, secrets = parsed.type, parsed.config | settings, parsed.secret | secrets
    body = {"name": name, "scope": scope, "ownerGroup": path.get("group"), "usableBy": usable_by or []}
    created = client.call(
        "connections_create", body=body | {"type": kind, "config": settings, "secret": secrets}
    )
    print_json_line(created)


@app.command("import")
def import_connection(
    conn_id: Annotated[str, typer.Argument(help="The connection's id in Airflow.", show_default=False)],
    group: OwnerGroup = None,
    name: Annotated[
        str | None, typer.Option(help="Its name in Nova; the id with dashes when omitted.")
    ] = None,
    config: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="A setting to add or to replace.")
    ] = None,
) -> None:
    """Copy a connection from Airflow to a group. Run it where the `airflow` command works."""
    from airflow_nova.cli.launcher.home import airflow_environment
    from airflow_nova.cli.launcher.probes import ask_airflow
    from airflow_nova.resources.airflow_connection import from_airflow

    client, settings, additions = Client(), Settings.load(), parse_pairs(config, "--config")
    owner = owner_group(client, group)
    is_own = settings.airflow_config.exists() and not {"AIRFLOW_HOME", "AIRFLOW_CONFIG"} & os.environ.keys()
    environment = airflow_environment(settings) if is_own else os.environ
    if (found := ask_airflow(environment, "connection", conn_id, seconds=_AIRFLOW_SECONDS)) is None:
        raise ConfigError(
            f"the Airflow in {environment.get('AIRFLOW_HOME', '~/airflow')} has no connection {conn_id}, or "
            "cannot read it; see `airflow connections list`, or set AIRFLOW_HOME"
        )
    new, unknown = from_airflow(name or re.sub("[_.]", "-", conn_id.lower()), found)
    body = {"name": new.name, "scope": "group", "ownerGroup": owner, "type": new.type, "secret": new.secret}
    print_json_line(client.call("connections_create", body=body | {"config": new.config | additions}))
    if unknown:
        complain(f"kept as secret fields, which loads do not read: {', '.join(unknown)}")
    complain(
        f"every task in Airflow can still read {conn_id}; once no DAG needs it, delete it there "
        f"(`airflow connections delete {conn_id}`)"
    )


@app.command("list")
def list_connections() -> None:
    """Show the connections that you may see, without their secrets."""
    rows = map(_row, Client().call("connections_list")["connections"])
    print_table(("name", "scope", "groups", "type", "config", "secret", "version", "notice"), rows)


@app.command()
def rotate(
    name: Name,
    group: OwnerGroup = None,
    personal: Personal = False,
    managed: Managed = False,
    secret: Secrets = None,
    secret_env: SecretVariables = None,
) -> None:
    """Replace secret fields; the password, unless you name others."""
    client = Client()
    scope, path = _locate(client, name, group, personal, managed)
    secrets = read_secrets(secret if secret or secret_env else ["password"], secret_env)
    print_json_line(client.call(f"connections_{scope}_rotate", path, body={"secret": secrets}))


@app.command()
def delete(
    name: Name, group: OwnerGroup = None, personal: Personal = False, managed: Managed = False
) -> None:
    """Delete a connection. Pipelines that use it fail from then on."""
    client = Client()
    scope, path = _locate(client, name, group, personal, managed)
    client.call(f"connections_{scope}_delete", path)


@app.command("break-glass")
def break_glass(
    name: Name,
    reason: Annotated[str, typer.Option(help="Why, in 20 characters or more. The group sees it.")],
    group: OwnerGroup = None,
) -> None:
    """Print a group connection's secret in an emergency. For administrators; the read is logged."""
    client = Client()
    path = {"group": owner_group(client, group), "name": name}
    print_json_line(client.call("connections_group_break_glass", path, body={"reason": reason}))


def _locate(
    client: Client, name: str, group: str | None, personal: bool, managed: bool
) -> tuple[str, dict[str, str]]:
    """The scope, and the path values of its operations."""
    if bool(group) + personal + managed > 1:
        raise ConfigError("a connection is a group's, personal or managed; give the option for only one")
    if personal or managed:
        return "personal" if personal else "managed", {"name": name}
    return "group", {"group": owner_group(client, group), "name": name}


def _row(connection: dict[str, Any]) -> list[object]:
    notice = connection.get("sync", {}).get("message", "")
    if read := connection.get("breakGlass"):
        notice = f"read by {read['by']} at {read['at']}: {read['reason']} {notice}"
    return [
        connection["name"],
        connection["scope"],
        connection.get("ownerGroup") or ", ".join(connection.get("usableBy", ())),
        connection["type"],
        " ".join(f"{key}={value}" for key, value in connection["config"].items()),
        ", ".join(connection["secretKeys"]),
        connection["version"],
        notice,
    ]
