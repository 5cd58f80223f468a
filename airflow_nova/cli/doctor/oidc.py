"""What `nova doctor` asks of the `[nova] oidc_*` settings."""

from airflow_nova.client.device_flow import start_device_flow
from airflow_nova.client.provider import Provider, RefusedError
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings


def check_oidc(settings: Settings) -> str:
    """What works, in a few words. Raises a NovaError that names the fix."""
    provider = Provider(settings.oidc_issuer)
    if not provider.key_set().get("keys"):
        raise ConfigError(f"{provider.issuer} publishes no keys; have it sign tokens with an RSA or EC key")
    if not (settings.oidc_client_id or settings.oidc_cli_client_id or settings.oidc_audiences):
        raise ConfigError("no token would be accepted; set [nova] oidc_client_id or oidc_cli_client_id")
    ways = ["bearer tokens"]
    if settings.oidc_client_id:
        provider.endpoint("authorization_endpoint")
        _check_secret(provider, (settings.oidc_client_id, settings.oidc_client_secret))
        ways.append("browsers")
    if settings.oidc_cli_client_id:
        try:
            start_device_flow(provider, settings.oidc_cli_client_id)
        except RefusedError as refusal:
            raise ConfigError(
                f"{refusal}; make [nova] oidc_cli_client_id a public client that may use the device flow"
            ) from None
        ways.append("`nova login`")
    return f"{provider.issuer} signs in {', '.join(ways)}"


def _check_secret(provider: Provider, client: tuple[str, str]) -> None:
    """Redeems a made-up code and revokes a made-up token. Some providers blame the client only for one."""
    code = {"grant_type": "authorization_code", "code": "doctor", "redirect_uri": "http://localhost/"}
    for endpoint, form in (("token_endpoint", code), ("revocation_endpoint", {"token": "doctor"})):
        try:
            if endpoint in provider.metadata:
                provider.post(endpoint, form, client)
        except RefusedError as refusal:
            if refusal.code == "invalid_client" or refusal.status == 401:
                raise ConfigError(f"{refusal}; check [nova] oidc_client_id and oidc_client_secret") from None
