"""The `[nova]` section of `airflow.cfg`, read without importing Airflow."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

DEFAULT_CATALOG = "warehouse"


@dataclass(frozen=True)
class Settings:
    home: Path

    @classmethod
    def load(cls) -> Settings:
        return cls(home=Path(os.environ.get("NOVA_HOME") or "~/.nova").expanduser().resolve())

    @property
    def lake_dir(self) -> Path:
        return self.home / "lake"

    @property
    def scratch_dir(self) -> Path:
        """For spills and other large temporary files: the system's temp folder may be in memory."""
        return self.home / "tmp"
