"""What `[nova] oidc_issuer` adds to FAB's auth manager. Its own users and passwords go on working."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import jwt
from airflow.api_fastapi.app import AUTH_MANAGER_FASTAPI_APP_PREFIX
from airflow.providers.fab.auth_manager.models import User
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount

from airflow_nova.client.provider import Provider
from airflow_nova.control.claims import Claims
from airflow_nova.control.store import Store
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.fab_directory import is_from_provider
from airflow_nova.plugins.fab_users import FabUsers
from airflow_nova.plugins.oidc_accounts import ProviderAccounts
from airflow_nova.plugins.oidc_tokens import ProviderTokens
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI

_OWN_CALL = "nova_own_call"


class ProviderSignIn(FabUsers):
    nova_store: Store

    def init(self) -> None:
        super().init()
        self._provider = Provider(self._nova_settings.oidc_issuer)
        self._provider_tokens = ProviderTokens(self._provider, self._nova_settings)

    @cached_property
    def provider_accounts(self) -> ProviderAccounts:
        return ProviderAccounts(self.nova_store, self._nova_settings.oidc_member_role)

    async def provider_user(self, token: str) -> tuple[User, Claims] | None:
        """None if the token is not the provider's."""
        if not self._provider_tokens.is_its(token):
            return None
        claims = Claims.read(await self._provider_tokens.claims(token), self._nova_settings)
        return await run_in_threadpool(self.provider_accounts.user_for, claims), claims

    async def get_user_from_token(self, token: str) -> Any:
        """Airflow's tokens can be traded for new ones without end, and would outlast leaving a group."""
        user = await super().get_user_from_token(token)
        if is_from_provider(user):
            age = datetime.now(UTC) - user.last_login.replace(tzinfo=UTC)
            is_old = age > timedelta(minutes=self._nova_settings.oidc_session_minutes)
            if is_old and _OWN_CALL not in jwt.decode(token, options={"verify_signature": False}):
                raise jwt.ExpiredSignatureError("the identity provider must vouch for this user again")
        return user

    def own_call_token(self, user: User, expiration_time_in_seconds: int) -> str:
        """For a request that has signed in already. It never leaves the process."""
        signer = self._get_token_signer(expiration_time_in_seconds)
        return signer.generate(self.serialize_user(user) | {_OWN_CALL: True})

    def get_url_login(self, **kwargs: Any) -> str:
        if not self._nova_settings.oidc_client_id:
            return super().get_url_login(**kwargs)
        query = f"?{urlencode({'next': kwargs['next_url']})}" if kwargs.get("next_url") else ""
        return f"{AUTH_MANAGER_FASTAPI_APP_PREFIX}/oidc/login{query}"

    def get_fastapi_app(self) -> FastAPI | None:
        from airflow_nova.plugins.oidc_browser import create_browser_app

        app = super().get_fastapi_app()
        if app and self._nova_settings.oidc_client_id:
            # FAB's last route takes every path.
            app.routes.insert(
                0, Mount("/oidc", create_browser_app(self, self._provider, self._nova_settings))
            )
        return app

    @cached_property
    def _nova_settings(self) -> Settings:
        return airflow_settings()
