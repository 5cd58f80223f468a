"""Signs requests with a connection's secret. Which fields it has says how."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import httpx

from airflow_nova.errors import ConfigError
from airflow_nova.providers.extras import needs_extra
from airflow_nova.providers.web.addresses import origin_of, web_address
from airflow_nova.resources.connection import Connection

PostForm = Callable[[str, Mapping[str, str]], httpx.Response]
_HEADER_VALUE = re.compile(r"[ -~]+")


def base_url(connection: Connection) -> httpx.URL | None:
    text = connection.config.get("baseUrl")
    return web_address(text, f"baseUrl of the connection {connection.name}") if text else None


class Credentials:
    def __init__(self, connection: Connection, post_form: PostForm) -> None:
        self._name, self._fields = connection.name, connection.config | connection.secret
        self._base, self._post_form = base_url(connection), post_form
        self._oauth: Any = None
        if connection.secret and self._base is None:
            raise ConfigError(f"the connection {self._name} has a secret; add the baseUrl that it is for")
        if connection.secret and not self._fields.keys() & {"token", "user", "clientSecret"}:
            raise ConfigError(f"the secret of {self._name} needs token, user and password, or clientSecret")

    def signed(self, request: httpx.Request) -> httpx.Request:
        """A copy, so that no key shows in the URL that errors and rows are made from."""
        if not self._is_own(request):
            return request
        fields = self._fields
        signed = httpx.Request(request.method, request.url, headers=request.headers, content=request.content)
        if "token" in fields and "keyParam" in fields:
            signed.url = signed.url.copy_set_param(fields["keyParam"], fields["token"].strip())
        elif "token" in fields:
            scheme = "" if "keyHeader" in fields else "Bearer "
            signed.headers[fields.get("keyHeader", "Authorization")] = scheme + self._token(fields["token"])
        elif "clientSecret" in fields:
            self._oauth = self._oauth or self._client_credentials()
            self._oauth(signed)
        elif "user" in fields:
            pair = f"{fields['user']}:{fields.get('password', '')}"
            signed.headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        return signed

    def renew(self, refused: httpx.Request) -> bool:
        """Whether signing again could help: an access token may end before its time."""
        if not (self._oauth and self._is_own(refused)):
            return False
        self._oauth = None
        return True

    def _is_own(self, request: httpx.Request) -> bool:
        return self._base is not None and origin_of(request.url) == origin_of(self._base)

    def _token(self, token: str) -> str:
        if not _HEADER_VALUE.fullmatch(token.strip()):
            raise ConfigError(f"the token of the connection {self._name} is not one line of ASCII; rotate it")
        return token.strip()

    def _client_credentials(self) -> Any:
        with needs_extra("dlt", f"connection {self._name}"):
            from dlt.sources.helpers.rest_client.auth import OAuth2ClientCredentials

        fields = self._fields
        if not fields.keys() >= {"authUrl", "clientId"}:
            raise ConfigError(
                f"the connection {self._name} has a clientSecret, and so needs clientId and config.authUrl, "
                "the address that gives out tokens"
            )
        session: Any = SimpleNamespace(post=self._granted)
        return OAuth2ClientCredentials(
            access_token_url=fields["authUrl"],
            client_id=fields["clientId"],
            client_secret=fields["clientSecret"],
            access_token_request_data={key: fields[key] for key in ("scope", "audience") if key in fields},
            session=session,
        )

    def _granted(self, url: str, data: Mapping[str, str], **_: object) -> httpx.Response:
        """dlt would take an answer without a token, and send `Bearer None`."""
        response = self._post_form(url, data)
        try:
            grant = response.json()
            self._token(grant["access_token"])
            int(grant.get("expires_in", 0))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ConfigError(f"authUrl of the connection {self._name} gave no token; check it") from None
        return response
