"""`nova backup` and `nova restore`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from airflow_nova.cli.output import complain, printable
from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.settings import Settings, nova_home

File = Annotated[Path, typer.Argument(help="The backup, such as nova.tar.gz.", show_default=False)]
_STATE_ELSEWHERE = ("store_url", "objects_location", "catalog_url", "lake_location")
_PARTS_ELSEWHERE = {
    "vault_url": "the secrets in Vault",
    "notebook_bucket": "published notebooks",
    "watched_folder": "the watched folder",
}


def backup(file: File) -> None:
    """Copy this machine's home into one file, also while the server runs. The file holds every secret."""
    from airflow_nova.cli.home_archive import write_backup

    settings = Settings.load()
    if elsewhere := [key for key in _STATE_ELSEWHERE if getattr(settings, key)]:
        raise ConfigError(
            f"[nova] {elsewhere[0]} keeps part of the state outside the home; "
            "back up each system with its own tools"
        )
    try:
        files = write_backup(settings, file)
    except OSError as error:
        raise NovaError(f"no backup was made: {error}") from None
    print(printable(f"Backed up {files:,} files of {settings.home} to {file}"))
    for key, part in _PARTS_ELSEWHERE.items():
        if getattr(settings, key):
            complain(f"the backup lacks {part}, as [nova] {key} is set")


def restore(file: File) -> None:
    """Put a backup back into an empty home, at the path that it was made from."""
    from airflow_nova.cli.home_archive import read_backup

    home = nova_home()
    try:
        files = read_backup(file, home)
    except OSError as error:
        raise NovaError(f"nothing was restored: {error}") from None
    print(printable(f"Restored {files:,} files to {home}"))
