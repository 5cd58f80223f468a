"""Runs."""

import typer

app = typer.Typer()
