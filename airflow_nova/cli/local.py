"""`nova demo`, `nova up` and `nova token`: Nova on one machine."""

from __future__ import annotations

from typing import Annotated

import typer

from airflow_nova.client.local_server import LocalServer, password_path, token_path


def demo() -> None:
    """Start Airflow, deploy and run the example, print its result, and stop."""
    from airflow_nova.cli.demo import run_demo
    from airflow_nova.cli.launcher.home import own_settings

    run_demo(own_settings())


def up(port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 8080) -> None:
    """Serve Airflow and Nova on this machine until interrupted."""
    from airflow_nova.cli.launcher import running_airflow
    from airflow_nova.cli.launcher.home import own_settings

    settings = own_settings()
    try:
        with running_airflow(settings, port) as airflow:
            print(f"Nova is ready at {airflow.url}")
            print(f"Sign in as admin; the first password is in {password_path(settings)}", flush=True)
            airflow.watch()
    except KeyboardInterrupt:
        print("Nova has stopped.")


def token() -> None:
    """Print a bearer token for the local administrator. It lasts a day."""
    from airflow_nova.cli.launcher.home import own_settings, prepare_home

    settings = own_settings()
    if LocalServer.find() is None:
        prepare_home(settings, always=True)
    print(token_path(settings).read_text())
