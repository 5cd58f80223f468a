"""Verifies the identity provider's bearer tokens."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Any

import jwt

from airflow_nova.client.provider import Provider
from airflow_nova.errors import NotSignedInError, NovaError
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_KEYS_SECONDS = 300
_SECONDS_BETWEEN_FETCHES = 1
_CLOCK_SKEW_SECONDS = 30


class ProviderTokens:
    """Used on the event loop. Only a token with an unknown key waits for the provider."""

    def __init__(self, provider: Provider, settings: Settings) -> None:
        self._provider = provider
        clients = {settings.oidc_client_id, settings.oidc_cli_client_id}
        self._audiences = {*clients, *settings.oidc_audiences} - {""}
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched_at = float("-inf")
        self._fetching: asyncio.Task[NovaError | None] | None = None

    def is_its(self, token: str) -> bool:
        """Whether it says that the provider made it, and not Airflow."""
        try:
            return jwt.decode(token, options={"verify_signature": False}).get("iss") == self._provider.issuer
        except jwt.PyJWTError:
            return False

    async def claims(self, token: str) -> dict[str, Any]:
        try:
            key = await self._key(jwt.get_unverified_header(token).get("kid"))
            claims = jwt.decode(
                token,
                key,
                algorithms=[key.algorithm_name],
                issuer=self._provider.issuer,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iat"], "verify_aud": False},
            )
        except jwt.PyJWTError as error:
            raise NotSignedInError(f"the token is not valid ({error}); sign in again") from None
        if not any(audience in self._audiences for audience in _audiences(claims)):
            raise NotSignedInError(
                "the token is for another audience; an administrator can add it to [nova] oidc_audiences"
            )
        return claims

    async def _key(self, key_id: str | None) -> jwt.PyJWK:
        if key_id not in self._keys:
            if failure := await asyncio.shield(self._fetch()):
                raise type(failure)(str(failure))
        elif time.monotonic() - self._fetched_at > _KEYS_SECONDS:
            self._fetch()
        if key_id not in self._keys:
            raise jwt.InvalidKeyError("the provider has no such key")
        return self._keys[key_id]

    def _fetch(self) -> asyncio.Task[NovaError | None]:
        """One at a time and well apart, however many tokens name keys that do not exist."""
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._replace_keys())
        return self._fetching

    async def _replace_keys(self) -> NovaError | None:
        await asyncio.sleep(max(0, self._fetched_at + _SECONDS_BETWEEN_FETCHES - time.monotonic()))
        try:
            self._keys = await asyncio.to_thread(self._published_keys)
        except NovaError as failure:
            log.warning("The keys that are known stay in use: %s", failure)
            return failure
        finally:
            self._fetched_at = time.monotonic()
        return None

    def _published_keys(self) -> dict[str | None, jwt.PyJWK]:
        try:
            published = jwt.PyJWKSet.from_dict(self._provider.key_set()).keys
        except jwt.PyJWTError as error:
            raise self._provider.unavailable("no usable key") from error
        signing = [key for key in published if key.public_key_use != "enc" and key.key_type != "oct"]
        # A token need not name the only key.
        return {key.key_id: key for key in signing} | ({None: signing[0]} if len(signing) == 1 else {})


def _audiences(claims: dict[str, Any]) -> list[str]:
    """Some providers name none in an access token, or repeat its scope. It is then for its client."""
    named = claims.get("aud")
    if named in (None, claims.get("scope")):
        named = claims.get("azp") or claims.get("client_id")
    return [str(each) for each in (named if isinstance(named, list) else [named]) if each]
