"""Catalogs."""

import typer

app = typer.Typer()
