"""What was previewed and may be created. A draft holds configuration, and no row."""

from __future__ import annotations

import re
import secrets
from datetime import datetime, timedelta

from airflow_nova.control.caller import Caller
from airflow_nova.control.store import now
from airflow_nova.errors import NotFoundError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.base import Model
from airflow_nova.resources.masters import Blueprint

LIFETIME = timedelta(hours=1)
_FOLDER = "drafts"


class _Draft(Model):
    owner: tuple[str, str]
    """The person and the project's id."""
    expires_at: datetime
    blueprint: Blueprint


class Drafts:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def keep(self, caller: Caller, project: str, blueprint: Blueprint) -> tuple[str, datetime]:
        self._sweep()
        draft = _Draft(owner=(caller.sub, project), expires_at=now() + LIFETIME, blueprint=blueprint)
        name = secrets.token_hex(12)
        self._objects.write(f"{_FOLDER}/{name}", [draft.model_dump_json(exclude_defaults=True).encode()])
        return name, draft.expires_at

    def find(self, caller: Caller, project: str, name: str) -> Blueprint:
        if re.fullmatch("[0-9a-f]{24}", name) and (kept := self._objects.read_if_exists(f"{_FOLDER}/{name}")):
            draft = _Draft.model_validate_json(kept)
            if draft.owner == (caller.sub, project) and now() < draft.expires_at:
                return draft.blueprint
        raise NotFoundError("you have no such draft in this project, or it has expired; call build_source")

    def _sweep(self) -> None:
        for key, written_at in list(self._objects.under(_FOLDER)):
            if written_at < now() - LIFETIME:
                self._objects.delete(key)
