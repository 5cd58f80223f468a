"""Accounts."""

import typer

app = typer.Typer()
