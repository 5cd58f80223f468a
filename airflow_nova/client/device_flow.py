"""Signs a command line in through a browser on any machine (RFC 8628)."""

import hashlib
import secrets
import time
from base64 import urlsafe_b64encode
from typing import Any

from airflow_nova.client.provider import Provider, RefusedError
from airflow_nova.errors import NotSignedInError

_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
_POLL_SECONDS = 5


def start_device_flow(provider: Provider, client_id: str) -> dict[str, Any]:
    """The provider's answer, and the PKCE `code_verifier` that goes with it."""
    verifier = secrets.token_urlsafe(48)
    challenge = urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    form = {"client_id": client_id, "scope": provider.scope("offline_access")}
    form |= {"code_challenge": challenge, "code_challenge_method": "S256"}
    device = provider.post("device_authorization_endpoint", form)
    if not {"device_code", "user_code", "verification_uri", "expires_in"} <= device.keys():
        raise provider.unavailable("no device code in its answer")
    return device | {"code_verifier": verifier}


def await_tokens(provider: Provider, client_id: str, device: dict[str, Any]) -> dict[str, Any]:
    form = {"grant_type": _GRANT, "client_id": client_id}
    form |= {key: device[key] for key in ("device_code", "code_verifier")}
    interval = int(device.get("interval", _POLL_SECONDS))
    deadline = time.monotonic() + int(device["expires_in"])
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            return provider.tokens(form)
        except RefusedError as refusal:
            if refusal.code == "slow_down":
                interval += _POLL_SECONDS
            elif refusal.code != "authorization_pending":
                raise
    raise NotSignedInError("the code was not confirmed in time; run `nova login` again")
