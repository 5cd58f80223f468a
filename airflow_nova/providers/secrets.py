"""Secrets: sealed against anyone who has only the store, or read by reference from the environment."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.disk import sync
from airflow_nova.providers.objects import write_atomically

_PATH = re.compile(r"[a-z0-9]+(?:[_./-][a-z0-9]+)*", re.ASCII | re.IGNORECASE)


def stored_reference(owner_id: str, field: str) -> str:
    """What stands in an answer for a secret that Nova keeps. It means nothing to any other owner."""
    return f"nova:{owner_id}/{field}"


def read_reference(group: str, reference: str, elsewhere: Callable[[str], str] | None = None) -> str:
    """`sales/shop/dsn` is the variable NOVA_SECRET_SALES__SHOP_DSN, and only for the group sales.

    Without the variable, `elsewhere` gets the checked reference.
    """
    prefix, _, path = reference.partition("/")
    if prefix != group or len(path) > 200 or not _PATH.fullmatch(path):
        # The reference is not quoted, as someone may have put the secret itself there.
        raise NotConfiguredError(
            f"a secret reference of the group {group} is {group}/<name>, such as {group}/dsn"
        )
    variable = f"NOVA_SECRET_{_spelled(group)}__{re.sub('[./-]', '_', path).upper()}"
    if value := os.environ.get(variable):
        return value
    if elsewhere:
        return elsewhere(reference)
    raise NotConfiguredError(f"the secret {reference} does not exist; set {variable} where the server runs")


def _spelled(group: str) -> str:
    """No two groups share a spelling, and none holds `__`: `data-eng` is DATA_2DENG."""
    return re.sub("[^a-z0-9]", lambda sign: f"_{ord(sign[0]):02X}", group).upper()


class FernetSecrets:
    """The first secret makes the key. It is read on each use, so restoring it needs no restart."""

    def __init__(self, key_path: Path) -> None:
        self._key_path = key_path

    def seal(self, fields: Mapping[str, str]) -> bytes:
        with FileLock(self._key_path.with_suffix(".lock")):
            if not self._key_path.exists():
                write_atomically(self._key_path, [Fernet.generate_key()])
                sync(self._key_path.parent)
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
