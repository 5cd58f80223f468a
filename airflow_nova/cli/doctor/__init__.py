"""`nova doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from airflow_nova.cli.output import FAILED, printable
from airflow_nova.settings import Settings


def doctor(
    timeout: Annotated[int, typer.Option(min=1, max=3600, help="Seconds to wait for all the answers.")] = 60,
) -> None:
    """Check everything that Nova depends on here, and say how to fix what fails."""
    from airflow_nova.cli.doctor import installation, systems
    from airflow_nova.cli.doctor.checks import run_checks

    settings = Settings.load()
    checks = installation.checks(settings, timeout) | systems.checks(settings)
    has_failed = False
    for name, state, text in run_checks(checks, timeout):
        print(f"{state:<4}  {name:<12}  {printable(text)}", flush=True)
        has_failed |= state == "FAIL"
    if has_failed:
        raise typer.Exit(FAILED)
