"""`nova notebook`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from airflow_nova.cli.output import print_json_line, print_records
from airflow_nova.cli.owner_group import OwnerGroup, owner_group
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError

app = typer.Typer(help="Publish notebooks as versions that pipelines pin.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The published name, such as report.ipynb.", show_default=False)]
_UPLOAD = ("objectVersion", "size", "uploadedAt", "uploadedBy")


@app.command()
def publish(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="The notebook.", show_default=False)
    ],
    group: OwnerGroup = None,
    name: Annotated[str | None, typer.Option(help="The published name; the file's when omitted.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and compare; store nothing.")] = False,
) -> None:
    """Store a notebook as a new version, and print its objectVersion. Outputs stay on this machine."""
    from airflow_nova.resources.notebook import strip_notebook

    try:
        notebook = json.loads(strip_notebook(file.read_bytes()))
    except ConfigError as error:
        raise ConfigError(f"{file}: {error}") from None
    client = Client()
    path = {"group": owner_group(client, group), "name": name or file.name}
    print_json_line(client.call("notebooks_publish", path, {"dryRun": dry_run}, notebook))


@app.command("list")
def list_notebooks() -> None:
    """Show your groups' notebooks, each with its newest version."""
    print_records(Client().call("notebooks_list"), ("group", "name", *_UPLOAD))


@app.command()
def versions(name: Name, group: OwnerGroup = None) -> None:
    """Show the newest 50 versions of a notebook."""
    client = Client()
    print_records(
        client.call("notebooks_versions", {"group": owner_group(client, group), "name": name}), _UPLOAD
    )


@app.command()
def delete(name: Name, group: OwnerGroup = None) -> None:
    """Delete every version of a notebook for good. Pipelines pinned to one fail from then on."""
    client = Client()
    print_json_line(client.call("notebooks_delete", {"group": owner_group(client, group), "name": name}))
