"""An OpenID Connect provider, as the server and the command line both call it."""

from __future__ import annotations

from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx

from airflow_nova.client.api import is_loopback
from airflow_nova.errors import ConfigError, NotConfiguredError, NotSignedInError, UnavailableError

PATIENCE_SECONDS = 10


class RefusedError(NotSignedInError):
    """The provider answered with an OAuth error."""

    def __init__(self, code: str, status: int | None = None) -> None:
        super().__init__(f"the identity provider refused the sign-in ({code[:80]})")
        self.code = code
        self.status = status


class Provider:
    def __init__(self, issuer: str) -> None:
        if not (issuer.startswith("https://") or (issuer.startswith("http://") and is_loopback(issuer))):
            raise ConfigError(f"the OIDC issuer is {issuer[:200]!r}; give its https:// address")
        self.issuer = issuer

    @cached_property
    def metadata(self) -> dict[str, Any]:
        found = self._get(self.issuer.rstrip("/") + "/.well-known/openid-configuration")
        if found.get("issuer") != self.issuer:
            raise NotConfiguredError(
                f"the identity provider calls itself {found.get('issuer')!r}; set [nova] oidc_issuer to that"
            )
        return found

    def scope(self, *more: str) -> str:
        """Providers refuse a scope that they do not know, so only those that it lists are asked for."""
        known = self.metadata.get("scopes_supported", ("profile", "email"))
        return " ".join(
            ["openid", *(each for each in ("profile", "email", "groups", *more) if each in known)]
        )

    def key_set(self) -> dict[str, Any]:
        return self._get(self.endpoint("jwks_uri"))

    def endpoint(self, name: str) -> str:
        if name not in self.metadata:
            raise NotConfiguredError(f"the identity provider {self.issuer} has no {name}; turn it on there")
        return str(self.metadata[name])

    def post(
        self, endpoint: str, form: dict[str, str], auth: tuple[str, str] | None = None
    ) -> dict[str, Any]:
        response = self._send("POST", self.endpoint(endpoint), data=form, auth=auth)
        answer = _json_object(response)
        if response.status_code in (400, 401, 403):
            raise RefusedError(str(answer.get("error", response.status_code)), response.status_code)
        if not response.is_success:
            raise self.unavailable(f"status {response.status_code}")
        return answer

    def tokens(self, form: dict[str, str], auth: tuple[str, str] | None = None) -> dict[str, Any]:
        answer = self.post("token_endpoint", form, auth)
        if "access_token" not in answer:
            raise self.unavailable("no access token in its answer")
        # The lifetime is optional, and some providers send it as text.
        return answer | {"expires_in": int(answer.get("expires_in", 300))}

    def unavailable(self, cause: str) -> UnavailableError:
        return UnavailableError(f"the identity provider {self.issuer} did not answer ({cause}); try again")

    def _get(self, url: str) -> dict[str, Any]:
        response = self._send("GET", url)
        if not (response.is_success and (document := _json_object(response))):
            raise self.unavailable(f"status {response.status_code} and no document at {urlsplit(url).path}")
        return document

    def _send(self, method: str, url: str, **options: Any) -> httpx.Response:
        try:
            return httpx.request(
                method, url, timeout=PATIENCE_SECONDS, trust_env=not is_loopback(url), **options
            )
        except httpx.HTTPError as error:
            raise self.unavailable(str(error) or type(error).__name__) from error


def _json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        found = response.json()
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}
