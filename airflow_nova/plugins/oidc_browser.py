"""Signs a browser in by the code flow. What lies between the two steps is in a cookie, for any replica."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import httpx2
from airflow.api_fastapi.app import get_cookie_path, request_cookie_is_secure
from airflow.api_fastapi.auth.managers.base_auth_manager import COOKIE_NAME_JWT_TOKEN
from airflow.api_fastapi.core_api.security import is_safe_url
from airflow.configuration import conf
from anyio import CapacityLimiter, to_thread
from authlib.integrations.starlette_client import OAuth, OAuthError
from fastapi import FastAPI, Query, Request
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import RedirectResponse

from airflow_nova.client.api import is_loopback
from airflow_nova.client.provider import PATIENCE_SECONDS, Provider, RefusedError
from airflow_nova.control.claims import Claims, claimed_groups
from airflow_nova.nova_views.rest.errors import add_error_handlers
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.plugins.oidc import ProviderSignIn

_FLOW_SECONDS = 600


def create_browser_app(manager: ProviderSignIn, provider: Provider, settings: Settings) -> FastAPI:
    app = FastAPI(openapi_url=None)
    base_url = conf.get("api", "base_url", fallback="")
    oauth = OAuth()
    # Loading certificates for each request would hold up the event loop.
    options = {"verify": httpx2.create_ssl_context(), "trust_env": not is_loopback(provider.issuer)}
    # A provider that hangs must not take the threads that other requests need.
    threads = CapacityLimiter(4)

    async def client() -> Any:
        scope = await to_thread.run_sync(provider.scope, limiter=threads)
        if (made := oauth.create_client("provider")) is None:
            made = oauth.register(
                "provider",
                client_id=settings.oidc_client_id,
                client_secret=settings.oidc_client_secret or None,
                client_kwargs={"scope": scope, "code_challenge_method": "S256", "timeout": PATIENCE_SECONDS}
                | options,
            )
            made.server_metadata.update(provider.metadata)
            # ID tokens come straight from the provider, so an unknown key is always a new one.
            made.jwks_refresh_interval = 0
        return made

    @app.get("/login")
    async def login(request: Request, wanted: str = Query("", alias="next")) -> Any:
        # No browser is sent to a provider that is down.
        await to_thread.run_sync(provider.key_set, limiter=threads)
        request.session["next"] = wanted if wanted and is_safe_url(wanted, request=request) else ""
        # Behind a proxy, only the setting knows the address that browsers use.
        root = base_url if "://" in base_url else str(request.base_url.replace(path=get_cookie_path()))
        return await (await client()).authorize_redirect(request, f"{root.rstrip('/')}/auth/oidc/callback")

    @app.get("/callback")
    async def callback(request: Request) -> RedirectResponse:
        claims = await _claims(await client(), request, provider, settings)
        user = await to_thread.run_sync(manager.provider_accounts.user_for, claims)
        response = RedirectResponse(request.session.pop("next", "") or get_cookie_path(), 303)
        response.set_cookie(
            COOKIE_NAME_JWT_TOKEN,
            manager.generate_jwt(user, expiration_time_in_seconds=settings.oidc_session_minutes * 60),
            path=get_cookie_path(),
            secure=request_cookie_is_secure(request) or base_url.startswith("https:"),
            httponly=True,
        )
        return response

    add_error_handlers(app)
    app.add_middleware(
        SessionMiddleware,
        secret_key=conf.get_mandatory_value("api", "secret_key"),
        session_cookie="nova_sign_in",
        max_age=_FLOW_SECONDS,
        path=get_cookie_path(),
        https_only=base_url.startswith("https:"),
    )
    return app


async def _claims(client: Any, request: Request, provider: Provider, settings: Settings) -> Claims:
    try:
        tokens = await client.authorize_access_token(request)
        if (claims := tokens.get("userinfo")) is None:
            raise RefusedError("no ID token")
        if (
            not claimed_groups(claims, settings.oidc_groups_claim)
            and "userinfo_endpoint" in provider.metadata
        ):
            # Some providers keep their ID tokens small.
            claims = {**await client.userinfo(token=tokens), **claims}
    except OAuthError as error:
        raise RefusedError(str(error.error)) from error
    except (httpx2.HTTPError, ValueError) as error:
        raise provider.unavailable(type(error).__name__) from error
    return Claims.read(claims, settings)
