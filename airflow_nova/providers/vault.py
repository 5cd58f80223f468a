"""The folder of a KV version 2 engine in Vault or OpenBao that `[nova] vault_path` names."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers.extras import needs_extra
from airflow_nova.settings import Settings

with needs_extra("vault", "[nova] vault_url"):
    import hvac
    from hvac import exceptions
    from requests import RequestException

SERVICE_ACCOUNT_TOKEN = Path("/var/run/secrets/kubernetes.io/serviceaccount/token")
_TIMEOUT_SECONDS = 10
_LOOK_AGAIN_SECONDS = 3600
_PATH = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)+", re.ASCII)
_REFUSALS = (exceptions.Forbidden, exceptions.Unauthorized, exceptions.InvalidRequest)


class Vault:
    """Making one sends no request. Paths are relative to the folder."""

    def __init__(self, settings: Settings) -> None:
        if not re.fullmatch(r"https?://[^@\s]+", settings.vault_url):
            raise _not_configured("[nova] vault_url: write https://host:port, with no user or password")
        if not _PATH.fullmatch(path := settings.vault_path.strip("/")):
            raise _not_configured(f"[nova] vault_path is {path!r}; write mount/folder, such as secret/nova")
        if bool(settings.vault_token) == bool(settings.vault_role):
            raise _not_configured(
                "[nova] vault_url needs either vault_token or vault_role; set one of the two"
            )
        if not re.fullmatch("[!-~]*", settings.vault_token.strip()):
            raise _not_configured("[nova] vault_token holds a character that no token has; copy it again")
        self.path = path
        self._mount, _, self._folder = path.partition("/")
        self._role = settings.vault_role
        # Given None, hvac would take the token of whoever's shell this is.
        self._client = hvac.Client(settings.vault_url, settings.vault_token.strip(), timeout=_TIMEOUT_SECONDS)
        self._kv = self._client.secrets.kv.v2
        self._renew_at = 0.0

    def read(self, path: str) -> dict[str, Any] | None:
        answer = self._in_folder(self._kv.read_secret_version, path, raise_on_deleted_version=True)
        return answer and answer["data"]["data"]

    def create(self, path: str, fields: Mapping[str, str]) -> None:
        if self._in_folder(self._kv.create_or_update_secret, path, secret=fields) is None:
            raise _not_configured(
                f"Vault has no KV version 2 engine at {self._mount}; enable one, or change [nova] vault_path"
            )

    def names(self, path: str) -> set[str]:
        answer = self._in_folder(self._kv.list_secrets, path)
        return set(answer["data"]["keys"] if answer else ())

    def destroy(self, path: str) -> None:
        self._in_folder(self._kv.delete_metadata_and_all_versions, path)

    def keep_token_alive(self) -> None:
        """Renews a given token at half its life. One from a sign-in is replaced once it is refused."""
        if self._role or time.monotonic() < self._renew_at:
            return
        self._renew_at = time.monotonic() + _LOOK_AGAIN_SECONDS
        tokens = self._client.auth.token
        try:
            if self._call(tokens.lookup_self)["data"].get("renewable"):
                seconds = self._call(tokens.renew_self)["auth"]["lease_duration"]
                self._renew_at = time.monotonic() + seconds / 2
        except UnavailableError:
            self._renew_at = 0
            raise

    def _in_folder(self, operation: Callable[..., Any], path: str, **options: Any) -> Any:
        return self._call(
            lambda: operation(path=f"{self._folder}/{path}", mount_point=self._mount, **options)
        )

    def _call(self, request: Callable[[], Any]) -> Any:
        """None for a path that does not exist. No error quotes Vault's words, which may repeat a request."""
        try:
            try:
                answer = request()
            except _REFUSALS:
                if not self._role:
                    raise
                self._sign_in()
                answer = request()
        except exceptions.InvalidPath:
            return None
        except _REFUSALS:
            raise _not_configured(
                f"Vault refused Nova's token for {self.path}; check that [nova] "
                f"{'vault_role' if self._role else 'vault_token'} is valid and has the policy for that path"
            ) from None
        except exceptions.VaultDown:
            raise UnavailableError("the secret store did not answer: Vault is sealed or down") from None
        except (exceptions.VaultError, RequestException) as error:
            raise UnavailableError(f"the secret store did not answer ({type(error).__name__})") from None
        if not isinstance(answer, dict) and answer.status_code != 204:
            raise _not_configured("what answers at [nova] vault_url is not Vault")
        return answer

    def _sign_in(self) -> None:
        try:
            # Read each time, as Kubernetes replaces it.
            proof = SERVICE_ACCOUNT_TOKEN.read_text().strip()
        except OSError:
            raise _not_configured(
                "[nova] vault_role signs in with a pod's service account, and there is none here; "
                "mount its token, or use vault_token"
            ) from None
        try:
            self._client.auth.kubernetes.login(self._role, proof)
        except (*_REFUSALS, exceptions.InvalidPath):
            raise _not_configured(
                f"Vault refused the sign-in as {self._role}; bind that role of its kubernetes "
                "auth method to this pod's service account"
            ) from None


def _not_configured(problem: str) -> NotConfiguredError:
    return NotConfiguredError(f"the secret store is not configured: {problem}")
