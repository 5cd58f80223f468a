"""Connections."""

import typer

app = typer.Typer()
