"""Notebooks."""

import typer

app = typer.Typer()
