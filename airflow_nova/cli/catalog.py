"""`nova catalog`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from airflow_nova.cli.options import AsJson
from airflow_nova.cli.output import print_json_line, print_table
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError

app = typer.Typer()
catalogs = typer.Typer(help="Manage catalogs, and who may use them.", no_args_is_help=True)
app.add_typer(catalogs, name="catalog")

_OWNER_HELP = "The group that may do everything in it, and grants to others."


def _show(*shown: dict[str, Any]) -> None:
    rows = (
        [
            one["name"],
            one["layer"] or "",
            one["owner"],
            ", ".join(f"{grant['group']}={grant['verb']}" for grant in one["grants"]),
        ]
        for one in shown
    )
    print_table(("name", "layer", "owner", "grants"), rows)


@catalogs.command("list")
def list_catalogs(as_json: AsJson = False) -> None:
    """Print the catalogs that you may browse, with their owners and grants."""
    found = Client().call("catalog_grants_list")["catalogs"]
    if as_json:
        for one in found:
            print_json_line(one)
    else:
        _show(*found)


@catalogs.command()
def create(
    name: str,
    owner: Annotated[str, typer.Option(help=_OWNER_HELP)],
    layer: Annotated[str | None, typer.Option(help="bronze, silver or gold.")] = None,
) -> None:
    """Add a catalog, closed to all but its owner group."""
    _show(Client().call("catalogs_create", body={"name": name, "owner": owner, "layer": layer}))


@catalogs.command()
def update(
    name: str,
    owner: Annotated[str | None, typer.Option(help=_OWNER_HELP)] = None,
    layer: Annotated[str | None, typer.Option(help="bronze, silver, gold or none.")] = None,
) -> None:
    """Change a catalog's owner or layer."""
    changes: dict[str, str | None] = {} if owner is None else {"owner": owner}
    if layer is not None:
        changes["layer"] = None if layer == "none" else layer
    if not changes:
        raise ConfigError("nothing to change; give --owner or --layer")
    _show(Client().call("catalogs_update", {"name": name}, body=changes))


@catalogs.command()
def delete(name: str) -> None:
    """Remove a catalog that has no schema."""
    Client().call("catalogs_delete", {"name": name})


@catalogs.command()
def grant(name: str, group: str, verb: str) -> None:
    """Give a group one of browse, select, write, create and manage. Each includes those before it."""
    _show(Client().call("catalog_grants_set", {"name": name, "group": group}, body={"verb": verb}))


@catalogs.command()
def revoke(name: str, group: str) -> None:
    """Take a group's grant away. That binds its people and its pipelines at once."""
    Client().call("catalog_grants_revoke", {"name": name, "group": group})
