"""The ingestion clients' `GetToken`: client credentials go to the identity provider, and its token back."""

from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request
from pydantic import Field, ValidationError

from airflow_nova.client.provider import Provider
from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.nova_views.ingestion_rpc.codes import add_error_handlers
from airflow_nova.nova_views.ingestion_rpc.messages import Message
from airflow_nova.nova_views.rest.guard import GuardMiddleware
from airflow_nova.settings import Settings

TOKEN_PATH = "/auth.v1.AuthService/GetToken"


class ClientCredentials(Message):
    client_id: str = Field(min_length=1, max_length=1024)
    client_secret: str = Field(min_length=1, max_length=1024)


def create_token_app(settings: Settings) -> FastAPI:
    app = FastAPI(openapi_url=None)
    provider = Provider(settings.oidc_issuer) if settings.oidc_issuer else None
    # A provider that hangs must not take the threads that other requests need.
    threads = CapacityLimiter(8)

    @app.post(TOKEN_PATH)
    async def get_token(request: Request) -> dict[str, Any]:
        if provider is None:
            raise NotConfiguredError(
                "client credentials need [nova] oidc_issuer; send a bearer token instead"
            )
        try:
            client = ClientCredentials.model_validate_json(await request.body())
        except ValidationError:
            raise ConfigError("send clientId and clientSecret as JSON") from None
        form = {"grant_type": "client_credentials"}
        form |= {"scope": settings.oidc_service_scope} if settings.oidc_service_scope else {}
        auth = (client.client_id, client.client_secret)
        tokens = await to_thread.run_sync(provider.tokens, form, auth, limiter=threads)
        return {"accessToken": tokens["access_token"], "expiresIn": tokens["expires_in"]}

    add_error_handlers(app)
    app.add_middleware(GuardMiddleware)
    return app
