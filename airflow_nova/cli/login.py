"""`nova login`, `logout` and `whoami`."""

from __future__ import annotations

import json
import sys
from typing import Annotated

import typer

from airflow_nova.cli.output import complain, printable
from airflow_nova.cli.secret_input import read_password
from airflow_nova.client import ApiError, Client
from airflow_nova.errors import ConfigError, NovaError

app = typer.Typer()

Host = Annotated[str | None, typer.Option(help="The server's address, if it is not NOVA_URL.")]
_PASSWORD_REFUSALS = {
    400: "give a user name and a password",
    401: "the user name or password is wrong",
    429: "too many failed sign-ins; wait a minute",
}


@app.command()
def whoami() -> None:
    """Print who the server takes you for."""
    print(json.dumps(Client().me(), indent=2))


@app.command()
def login(name: Annotated[str | None, typer.Argument()] = None, host: Host = None) -> None:
    """Sign in through the server's identity provider, and stay signed in.

    With a NAME, sign in with a password instead and print a token for NOVA_TOKEN.
    """
    # An earlier sign-in that has ended must not stand in the way.
    server = Client(host, token=lambda: "")
    if name is None:
        _sign_in_by_device(server)
        return
    body = {"username": name, "password": read_password(confirm=False)}
    try:
        print(server.request("POST", "/auth/token", json=body).json()["access_token"])
    except ApiError as error:
        raise ApiError(error.status, _PASSWORD_REFUSALS.get(error.status, error.message)) from None


@app.command()
def logout(host: Host = None) -> None:
    """Forget the sign-in that `nova login` keeps, and end it at the identity provider."""
    from airflow_nova.client.credentials import StoredSignIn
    from airflow_nova.client.provider import Provider

    url = Client(host).base_url
    if (entry := StoredSignIn(url).remove()) is None:
        print(f"You were not signed in to {url}.")
        return
    print(f"Signed out of {url}.")
    if token := entry.get("refresh_token"):
        form = {"client_id": entry["client_id"], "token": token, "token_type_hint": "refresh_token"}
        try:
            Provider(entry["issuer"]).post("revocation_endpoint", form)
        except NovaError as error:
            complain(f"warning: the tokens are deleted here, but were not revoked: {error}")


def _sign_in_by_device(server: Client) -> None:
    from airflow_nova.client.credentials import StoredSignIn
    from airflow_nova.client.device_flow import await_tokens, start_device_flow
    from airflow_nova.client.provider import Provider

    config = server.request("GET", "/api/auth/config").json()
    if config["mode"] != "oidc":
        raise ConfigError(f"{server.base_url} has no identity provider; use `nova login NAME` and a password")
    if not (client_id := config["deviceClientId"]):
        raise ConfigError(f"{server.base_url} has no [nova] oidc_cli_client_id; ask an administrator")
    provider = Provider(config["issuer"])
    device = start_device_flow(provider, client_id)
    address = device.get("verification_uri_complete") or device["verification_uri"]
    print(
        printable(f"Open {address} and confirm the code {device['user_code']}"), file=sys.stderr, flush=True
    )
    tokens = await_tokens(provider, client_id, device)
    me = Client(server.base_url, tokens["access_token"]).request("GET", "/api/me").json()
    StoredSignIn(server.base_url).save(config["issuer"], client_id, tokens)
    print(printable(f"Signed in to {server.base_url} as {me['user']}."))
