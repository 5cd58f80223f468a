"""`nova slot`"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from airflow_nova.cli.options import local_user, names_a_server
from airflow_nova.cli.output import FAILED, complain, print_json_line, print_table
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError

if TYPE_CHECKING:
    from airflow_nova.control.caller import Caller
    from airflow_nova.control.slots import Slots

app = typer.Typer(
    help="See and drop the replication slots that CDC loads keep on Postgres: through the server if "
    "NOVA_URL or NOVA_TOKEN is set, or else from this process, with AIRFLOW_CONN_* too.",
    no_args_is_help=True,
)
OnlyConnection = Annotated[str | None, typer.Option(metavar="NAME", help="Just this connection.")]
_COLUMNS = ("slot", "connection", "retained", "active", "pipeline", "destination")
_VARIABLE = "AIRFLOW_CONN_"


@app.command("list")
def list_all(
    connection: OnlyConnection = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the API's answer.")] = False,
) -> None:
    """Show each slot, how much log the source keeps for it, and who reads it."""
    if names_a_server():
        found = Client().call("slots_list", query={"connection": connection})
    else:
        slots, caller = _local()
        found = slots.visible(caller, connection).model_dump()
    if as_json:
        print_json_line(found)
    else:
        print_table(_COLUMNS, map(_row, found["slots"]))
    for slot in found["slots"]:
        if slot["warning"]:
            complain(f"warning: {slot['name']}: {slot['warning']}")
    for unread in found["unread"]:
        complain(unread["error"])
    if found["unread"]:
        raise typer.Exit(FAILED)


@app.command()
def drop(
    name: str,
    connection: OnlyConnection = None,
    force: Annotated[bool, typer.Option("--force", help="Even if a pipeline reads it.")] = False,
) -> None:
    """Drop a slot and its publication. The changes that it holds are lost to its load."""
    if names_a_server():
        Client().call("slots_drop", {"name": name}, {"connection": connection, "force": force})
    else:
        slots, caller = _local()
        slots.drop(caller, name, connection, force)


def _row(slot: dict[str, Any]) -> list[str]:
    readers = ", ".join(slot["pipelines"]) or ("another group's" if slot["used"] else "none deployed")
    retained, active = f"{slot['retainedBytes'] / 2**20:,.1f} MiB", "yes" if slot["active"] else "no"
    return [slot["name"], slot["connection"], retained, active, readers, slot["destination"]]


def _local() -> tuple[Slots, Caller]:
    """Whoever runs this can open the home's files, and so counts as an administrator."""
    from airflow_nova.control.audit import Audit
    from airflow_nova.control.caller import Caller
    from airflow_nova.control.connections import Connections
    from airflow_nova.control.slots import Slots
    from airflow_nova.control.store import open_store
    from airflow_nova.resources.connection import from_environment
    from airflow_nova.settings import Settings

    outside = []
    for variable in sorted(name for name in os.environ if name.startswith(_VARIABLE)):
        with suppress(ConfigError):  # Airflow also takes JSON here, which no load can use.
            outside.append(from_environment(variable.removeprefix(_VARIABLE).lower()))
    settings, user = Settings.load(), local_user()
    audit = Audit(store := open_store(settings))
    slots = Slots(settings, store, audit, Connections(settings, store, audit), None, outside)
    return slots, Caller(user, user, user, frozenset(), is_admin=True)
