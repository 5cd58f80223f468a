"""Keeps the secret fields of connections from anyone who has only the store."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.objects import write_atomically


class SecretStore(Protocol):
    def seal(self, fields: Mapping[str, str]) -> bytes:
        """What a connection's row keeps in place of the fields; empty for no fields."""

    def unseal(self, sealed: bytes) -> dict[str, str]: ...


class FernetSecrets:
    """The first secret makes the key. It is read on each use, so restoring it needs no restart."""

    def __init__(self, key_path: Path) -> None:
        self._key_path = key_path

    def seal(self, fields: Mapping[str, str]) -> bytes:
        if not fields:
            return b""
        with FileLock(self._key_path.with_suffix(".lock")):
            if not self._key_path.exists():
                write_atomically(self._key_path, [Fernet.generate_key()])
        return self._cipher().encrypt(json.dumps(fields).encode())

    def unseal(self, sealed: bytes) -> dict[str, str]:
        if not sealed:
            return {}
        try:
            fields: dict[str, str] = json.loads(self._cipher().decrypt(sealed))
        except InvalidToken:
            raise self._key_error("is not the key that encrypted the stored secrets") from None
        return fields

    def _cipher(self) -> Fernet:
        try:
            return Fernet(self._key_path.read_bytes())
        except OSError as error:
            raise self._key_error(f"cannot be read ({error.strerror})") from None
        except ValueError:
            raise self._key_error("does not hold a key") from None

    def _key_error(self, problem: str) -> NotConfiguredError:
        return NotConfiguredError(
            f"the secret store is not configured: {self._key_path.name} in the server's home {problem}; "
            "restore it from a backup, or delete it and every connection and create them again"
        )
