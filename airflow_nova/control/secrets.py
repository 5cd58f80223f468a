"""The secret store: Vault if one is configured, and otherwise the home's key."""

from __future__ import annotations

import json
import uuid
from collections.abc import Collection, Mapping
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import delete, or_, select, update

from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables.connections import ConnectionRow, VaultEntryRow
from airflow_nova.control.store.tables.policies import AttributeProviderRow
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.secrets import FernetSecrets, read_reference
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.vault import Vault

# Every column that keeps a sealed value. The sweep destroys what none of them holds.
_HOLDERS = (ConnectionRow.secret, NotifierRow.secret, AttributeProviderRow.sealed_headers)
_IS_HELD = or_(*(VaultEntryRow.sealed.in_(select(each).where(each.is_not(None))) for each in _HOLDERS))
# No Fernet token has a colon.
IN_VAULT = b"vault:"
STORED = "stored"
GROUPS = "groups"
# Far longer than a request takes from sealing a secret to committing its row.
_UNUSED_FOR = timedelta(minutes=10)
_LOST = (
    "the secret is no longer in Vault under [nova] vault_path; restore it there, or give all its fields again"
)
NO_SHARED_KEY = (
    "the secret store is not configured: with [nova] store_url, set vault_url, or put one Fernet key "
    "as secret.key in the home of every API server"
)


class Secrets:
    """An entry in Vault never changes, so a row and its secret change in the row's one transaction."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._key_path = settings.home / "secret.key"
        self._fernet = FernetSecrets(self._key_path)

    def seal(self, fields: Mapping[str, str]) -> bytes:
        """What a row keeps in place of the fields; empty for none. Call it outside a write transaction."""
        if not fields:
            return b""
        if not self._settings.vault_url:
            self._require_same_key()
            return self._fernet.seal(fields)
        vault, sealed = self._vault, IN_VAULT + uuid.uuid4().hex.encode()
        with self._store.write() as session:
            session.add(VaultEntryRow(sealed=sealed))
        # As one ASCII text, which Vault cannot mend or refuse.
        vault.create(_path(sealed), {"fields": json.dumps(dict(fields))})
        return sealed

    def unseal(self, sealed: bytes) -> dict[str, str]:
        if not sealed.startswith(IN_VAULT):
            return self._fernet.unseal(sealed)
        if (entry := self._vault.read(_path(sealed))) is None:
            raise NotConfiguredError(_LOST)
        fields: dict[str, str] = json.loads(entry["fields"])
        return fields

    def referred(self, group: str, reference: str) -> str:
        return read_reference(group, reference, self._from_vault if self._settings.vault_url else None)

    def unreadable(self, values: Collection[bytes]) -> dict[bytes, str]:
        """Those that cannot be opened, and why. Vault is asked once, and for no secret."""
        in_vault = {each for each in values if self._settings.vault_url and each.startswith(IN_VAULT)}
        kept = {f"{STORED}/{name}" for name in self._vault.names(STORED)} if in_vault else set()
        problems = {each: _LOST for each in in_vault if _path(each) not in kept}
        for sealed in set(values) - in_vault:
            try:
                self.unseal(sealed)
            except NotConfiguredError as error:
                problems[sealed] = str(error)
        return problems

    def sweep(self) -> None:
        """Destroys what was replaced, deleted or never committed. Another store's entries are never seen."""
        if not self._settings.vault_url:
            return
        is_new = ~VaultEntryRow.was_used & _IS_HELD
        is_over = ~_IS_HELD & (VaultEntryRow.was_used | (VaultEntryRow.created_at < now() - _UNUSED_FOR))
        with self._store.read() as session:
            has_new = session.scalar(select(VaultEntryRow.sealed).where(is_new).limit(1))
            ended = session.scalars(select(VaultEntryRow.sealed).where(is_over)).all()
        if has_new:
            with self._store.write() as session:
                session.execute(update(VaultEntryRow).where(is_new).values(was_used=True))
        for sealed in ended:
            self._vault.destroy(_path(sealed))
            with self._store.write() as session:
                session.execute(delete(VaultEntryRow).filter_by(sealed=sealed))
        self._vault.keep_token_alive()

    @cached_property
    def _vault(self) -> Vault:
        if not self._settings.vault_url:
            raise NotConfiguredError(
                "the secret store is not configured: this secret is in Vault; set [nova] vault_url again"
            )
        from airflow_nova.providers.vault import Vault

        return Vault(self._settings)

    def _from_vault(self, reference: str) -> str:
        path = f"{GROUPS}/{reference}"
        value = (self._vault.read(path) or {}).get("value")
        if not (value and isinstance(value, str)):
            raise NotConfiguredError(
                f"the secret {reference} does not exist; put it in Vault at {self._vault.path}/{path}, "
                "as text under the key `value`"
            )
        return value

    def _require_same_key(self) -> None:
        """Fails if the key is lost or wrong. Secrets under two keys could never all be read again."""
        if self._settings.store_url and not self._key_path.exists():
            # One that this server made would be no other server's.
            raise NotConfiguredError(NO_SHARED_KEY)
        by_key = ConnectionRow.secret.not_in(select(VaultEntryRow.sealed)) & (ConnectionRow.secret != b"")
        with self._store.read() as session:
            earlier = session.scalar(select(ConnectionRow.secret).where(by_key).limit(1))
        self._fernet.unseal(earlier or b"")


def _path(sealed: bytes) -> str:
    return f"{STORED}/{sealed.removeprefix(IN_VAULT).decode()}"
