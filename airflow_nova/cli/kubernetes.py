"""`nova kubernetes`"""

import typer

app = typer.Typer(help="Print what a Kubernetes cluster needs for Nova.", no_args_is_help=True)


@app.command()
def crds() -> None:
    """Print the definitions of Nova's custom resources, for `kubectl apply`."""
    from airflow_nova.resources.custom_resource_definitions import definitions_yaml

    print(definitions_yaml(), end="")
