"""What an identity provider's verified claims say of a person or a service."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from airflow_nova.control.directory import AIRFLOW_ROLES, EMAIL, USER_NAME
from airflow_nova.errors import NotSignedInError
from airflow_nova.resources.group_name import is_group_name
from airflow_nova.resources.pipeline_identity import pipeline_principal
from airflow_nova.settings import Settings


@dataclass(frozen=True)
class Claims:
    digest: str
    """Of the issuer and the subject. Only this says who it is: people can change their names."""
    name: str | None
    display_name: str | None
    email: str | None
    groups: frozenset[str]
    is_admin: bool
    groups_overage: bool
    issued_at: datetime

    @classmethod
    def read(cls, claims: Mapping[str, Any], settings: Settings) -> Claims:
        client = _text(claims, "client_id")
        if not (subject := claims.get("sub") or client):
            raise NotSignedInError("the token names no subject")
        email = _text(claims, "email") if claims.get("email_verified", True) in (True, "true") else None
        email = email if email and EMAIL.fullmatch(email) else None
        names = (_text(claims, "preferred_username"), email, client if subject == client else None)
        groups = claimed_groups(claims, settings.oidc_groups_claim)
        return cls(
            digest=hashlib.sha256(json.dumps([claims["iss"], subject]).encode()).hexdigest(),
            name=next((name for name in names if name and _may_be_named(name)), None),
            display_name=_text(claims, "name"),
            email=email,
            groups=frozenset(filter(is_group_name, groups - AIRFLOW_ROLES)),
            is_admin=settings.oidc_admin_group.removeprefix("/") in groups,
            groups_overage=bool(claimed_groups(claims, f"_claim_names.{settings.oidc_groups_claim}")),
            issued_at=datetime.fromtimestamp(int(claims["iat"]), UTC),
        )


def claimed_groups(claims: Mapping[str, Any], claim: str) -> set[str]:
    """A list, or one text with commas. A name with dots may be a path. Keycloak writes `/sales`."""
    found: Any = claims
    for step in [claim] if claim in claims else claim.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    listed = found.split(",") if isinstance(found, str) else found if isinstance(found, list) else []
    return {group.removeprefix("/") for group in listed if isinstance(group, str)} - {""}


def _may_be_named(name: str) -> bool:
    # The engines know a pipeline by its principal's name.
    return bool(USER_NAME.fullmatch(name)) and not name.lower().startswith(pipeline_principal(""))


def _text(claims: Mapping[str, Any], name: str) -> str | None:
    found = claims.get(name)
    return found if isinstance(found, str) and found.isprintable() and 0 < len(found) <= 256 else None
