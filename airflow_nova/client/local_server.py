"""How commands on this machine find the server that `nova up` runs."""

from __future__ import annotations

import fcntl
from dataclasses import dataclass
from pathlib import Path

from airflow_nova.settings import Settings, nova_home


def lock_path(settings: Settings) -> Path:
    """The launcher holds this lock for as long as it lives, so a stale address is never used."""
    return settings.home / "server.lock"


def address_path(settings: Settings) -> Path:
    return settings.home / "server.url"


def token_path(settings: Settings) -> Path:
    return settings.home / "admin.token"


def password_path(settings: Settings) -> Path:
    return settings.home / "admin.password"


@dataclass(frozen=True)
class LocalServer:
    settings: Settings
    url: str

    @classmethod
    def find(cls) -> LocalServer | None:
        settings = Settings(nova_home())
        try:
            with lock_path(settings).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            if address_path(settings).exists():
                return cls(settings, address_path(settings).read_text())
        except FileNotFoundError:
            pass
        return None

    def token(self) -> str:
        """The local administrator's. The server renews it, so it is read anew for each request."""
        return token_path(self.settings).read_text()
