"""The sign-ins that `nova login` keeps, one for each server."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError, NotSignedInError, UnavailableError

_RENEW_EARLY_SECONDS = 30


def credentials_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser() / "nova" / "credentials.json"


class StoredSignIn:
    def __init__(self, server: str) -> None:
        self._server = server

    def exists(self) -> bool:
        return self._server in _read()

    def save(self, issuer: str, client_id: str, tokens: dict[str, Any]) -> None:
        with _changing() as stored:
            stored[self._server] = {"issuer": issuer, "client_id": client_id} | _kept(tokens)

    def remove(self) -> dict[str, Any] | None:
        with _changing() as stored:
            return stored.pop(self._server, None)

    def token(self) -> str:
        entry = self._entry(_read())
        if _is_due(entry):
            # A refresh token may be good for one use, so commands take turns and look again.
            with _changing() as stored:
                if _is_due(entry := self._entry(stored)):
                    entry |= self._renewed(entry)
        return str(entry["access_token"])

    def _entry(self, stored: dict[str, dict[str, Any]]) -> dict[str, Any]:
        if self._server not in stored:
            raise self._ended()
        return stored[self._server]

    def _renewed(self, entry: dict[str, Any]) -> dict[str, Any]:
        from airflow_nova.client.provider import Provider, RefusedError

        if "refresh_token" not in entry:
            raise self._ended()
        form = {"grant_type": "refresh_token"} | {key: entry[key] for key in ("client_id", "refresh_token")}
        try:
            return _kept(Provider(entry["issuer"]).tokens(form))
        except RefusedError:
            raise self._ended() from None
        except UnavailableError:
            if time.time() < entry["expires_at"]:
                return {}
            raise

    def _ended(self) -> NotSignedInError:
        return NotSignedInError(f"your sign-in to {self._server} has ended; run `nova login`")


def _is_due(entry: dict[str, Any]) -> bool:
    return bool(time.time() > entry["expires_at"] - _RENEW_EARLY_SECONDS)


def _kept(tokens: dict[str, Any]) -> dict[str, Any]:
    kept = {key: tokens[key] for key in ("access_token", "refresh_token") if tokens.get(key)}
    return kept | {"expires_at": int(time.time()) + tokens["expires_in"]}


def _read() -> dict[str, dict[str, Any]]:
    try:
        return dict(json.loads(credentials_path().read_bytes()))
    except (FileNotFoundError, PermissionError, NotADirectoryError):
        # A container's user may have no home, or another's.
        return {}
    except (ValueError, TypeError):
        raise ConfigError(f"{credentials_path()} is damaged; delete it and run `nova login`") from None


@contextmanager
def _changing() -> Iterator[dict[str, dict[str, Any]]]:
    from tempfile import NamedTemporaryFile

    from filelock import FileLock

    path = credentials_path()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(path.with_suffix(".lock")):
        yield (stored := _read())
        # A temporary file is born with mode 0600.
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            json.dump(stored, file, indent=2)
        Path(file.name).replace(path)
