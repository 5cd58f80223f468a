"""`nova warehouse`"""

from __future__ import annotations

from typing import Annotated

import typer

from airflow_nova.cli.output import print_json_line, print_records
from airflow_nova.client import Client

app = typer.Typer(help="Manage the classes of compute that statements run in.", no_args_is_help=True)
_COLUMNS = ("name", "size", "running", "queued", "memoryShare", "default", "canUse", "yours")


@app.command("list")
def list_all() -> None:
    """Show every warehouse, and which one is yours."""
    print_records(Client().call("warehouses_list"), _COLUMNS)


@app.command()
def show(name: str) -> None:
    """Print a warehouse with its groups and time limit."""
    print_json_line(Client().call("warehouses_get", {"name": name}))


@app.command("set")
def define(
    name: str,
    size: Annotated[str, typer.Option(help="xs, small, medium or large.")] = "small",
    group: Annotated[list[str] | None, typer.Option(help="A group that may use it; repeat for more.")] = None,
    default: Annotated[bool, typer.Option("--default", help="For people whose groups have none.")] = False,
    display_name: str | None = None,
    running: Annotated[int | None, typer.Option(help="Statements at once.")] = None,
    queued: Annotated[int | None, typer.Option(help="Statements that may wait.")] = None,
    memory_share: Annotated[str | None, typer.Option(help="Such as 30%.")] = None,
    time_limit: Annotated[int | None, typer.Option(metavar="SECONDS", help="For each statement.")] = None,
) -> None:
    """Define a warehouse, or replace its whole definition. Numbers left out are the size's own."""
    definition = {
        "size": size,
        "groups": group or [],
        "default": default,
        "displayName": display_name,
        "running": running,
        "queued": queued,
        "memoryShare": memory_share,
        "timeLimitSeconds": time_limit,
    }
    print_json_line(Client().call("warehouses_put", {"name": name}, body=definition))


@app.command()
def resource_groups() -> None:
    """Print the warehouses as the JSON file of Trino's resource groups."""
    print_json_line(Client().call("trino_resource_groups"))


@app.command()
def delete(name: str) -> None:
    """Delete a warehouse. The statements in it run on."""
    Client().call("warehouses_delete", {"name": name})
