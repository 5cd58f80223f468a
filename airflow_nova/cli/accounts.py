"""`nova user`, `group`, `principal` and `audit`."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, Any

import typer

from airflow_nova.cli import login
from airflow_nova.cli.options import AsJson
from airflow_nova.cli.output import complain, print_records
from airflow_nova.cli.secret_input import read_password
from airflow_nova.client import Client

app = typer.Typer()
users = typer.Typer(help="Manage the people who may sign in.", no_args_is_help=True)
memberships = typer.Typer(help="Change the groups that a user is in.", no_args_is_help=True)
groups = typer.Typer(help="Manage owner groups.", no_args_is_help=True)
principals = typer.Typer(help="Manage the identities that pipelines run as.", no_args_is_help=True)
app.add_typer(login.app)
app.add_typer(users, name="user")
users.add_typer(memberships, name="groups")
app.add_typer(groups, name="group")
app.add_typer(principals, name="principal")

_USER_COLUMNS = ("name", "displayName", "email", "groups", "admin", "active")
_TIME_FORMATS = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]
_AUDIT_PAGE = 1000


@app.command()
def audit(
    actor: Annotated[str | None, typer.Option(help="Who acted.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as user.create, or all of user.")] = None,
    subject: Annotated[str | None, typer.Option(help="The name of what was acted on.")] = None,
    outcome: Annotated[str | None, typer.Option(help="Such as ok or refused.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=_TIME_FORMATS, metavar="TIME")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_TIME_FORMATS, metavar="TIME")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most lines to print.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Print the audit log, newest first. A TIME such as 2027-01-31T09:00 is in this machine's zone."""
    client = Client()
    query: dict[str, Any] = {"actor": actor, "action": action, "subject": subject, "outcome": outcome}
    query |= {key: at.astimezone().isoformat() for key, at in (("since", since), ("until", until)) if at}
    events: list[dict[str, Any]] = []
    while len(events) < limit:
        page = client.call("audit_list", query=query | {"limit": min(limit - len(events), _AUDIT_PAGE)})
        events += page["events"]
        query["cursor"] = page["nextCursor"]
        if query["cursor"] is None:
            break
    print_records(events, ("at", "actor", "action", "subject", "outcome", "detail"), as_json)
    if query["cursor"]:
        complain("there are older lines; raise --limit to see them")


@users.command("create")
def create_user(
    name: str,
    group: Annotated[list[str] | None, typer.Option("--group", "-g", help="May be repeated.")] = None,
    display_name: str | None = None,
    email: str | None = None,
    admin: Annotated[bool, typer.Option("--admin", help="Make them an administrator.")] = False,
) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    client = Client()
    body = {"name": name, "displayName": display_name, "email": email, "groups": group or [], "admin": admin}
    print_records(
        [client.call("users_create", body=body | {"password": read_password(confirm=True)})], _USER_COLUMNS
    )


@users.command("list")
def list_users(as_json: AsJson = False) -> None:
    """List the users."""
    print_records(Client().call("users_list")["users"], _USER_COLUMNS, as_json)


@users.command("password")
def set_password(name: str) -> None:
    """Set a user's password, which signs them out. It is asked for, or read from standard input."""
    Client().call("users_password_set", {"name": name}, body={"password": read_password(confirm=True)})


@users.command("token")
def user_token(name: str) -> None:
    """Print a bearer token that acts as this user."""
    print(Client().call("users_token_create", {"name": name})["token"])


def _update_user(name: str, **change: bool) -> None:
    print_records([Client().call("users_update", {"name": name}, body=change)], _USER_COLUMNS)


@users.command()
def deactivate(name: str) -> None:
    """Sign a user out and keep them out. Their groups and connections stay."""
    _update_user(name, active=False)


@users.command()
def activate(name: str) -> None:
    """Let a deactivated user sign in again."""
    _update_user(name, active=True)


@users.command()
def promote(name: str) -> None:
    """Make a user an administrator."""
    _update_user(name, admin=True)


@users.command()
def demote(name: str) -> None:
    """Make an administrator an ordinary user."""
    _update_user(name, admin=False)


@users.command("delete")
def delete_user(name: str) -> None:
    """Delete a user and their personal connections."""
    Client().call("users_delete", {"name": name})


@memberships.command("add")
def join_group(name: str, group: str) -> None:
    """Put a user in a group."""
    print_records([Client().call("users_group_add", {"name": name, "group": group})], _USER_COLUMNS)


@memberships.command("remove")
def leave_group(name: str, group: str) -> None:
    """Take a user out of a group."""
    print_records([Client().call("users_group_remove", {"name": name, "group": group})], _USER_COLUMNS)


@groups.command("create")
def create_group(
    name: str, principal: Annotated[bool, typer.Option(help="Give it its ready principal.")] = True
) -> None:
    """Add an owner group."""
    Client().call("groups_create", body={"name": name, "principal": principal})


@groups.command("list")
def list_groups(as_json: AsJson = False) -> None:
    """List the groups and their members."""
    print_records(Client().call("groups_list")["groups"], ("name", "members"), as_json)


@groups.command("delete")
def delete_group(name: str) -> None:
    """Delete a group that owns no pipeline, connection, notebook or catalog."""
    Client().call("groups_delete", {"name": name})


@principals.command("create")
def create_principal(group: str) -> None:
    """Give a group its principal, pipeline-GROUP."""
    Client().call("service_principals_create", body={"ownerGroup": group})


@principals.command("list")
def list_principals(as_json: AsJson = False) -> None:
    """List the principals of your groups. An administrator sees all."""
    print_records(
        Client().call("service_principals_list")["principals"], ("name", "ownerGroup", "ready"), as_json
    )


@principals.command()
def disable(name: str) -> None:
    """Keep a group from deploying, and its tasks from starting."""
    Client().call("service_principals_update", {"name": name}, body={"ready": False})


@principals.command()
def enable(name: str) -> None:
    """Make a disabled principal ready again."""
    Client().call("service_principals_update", {"name": name}, body={"ready": True})


@principals.command("delete")
def delete_principal(name: str) -> None:
    """Delete a principal. Its group's tasks fail until it is created again."""
    Client().call("service_principals_delete", {"name": name})
