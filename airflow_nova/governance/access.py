"""Decides, from the catalogs' owners and grants, what one identity may do."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from airflow_nova.errors import ForbiddenError, NotFoundError
from airflow_nova.providers.objects.catalogs import read_catalogs
from airflow_nova.resources.catalog import Catalog, Verb
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS, pipeline_principal
from airflow_nova.settings import Settings

_VERBS: tuple[Verb, ...] = get_args(Verb)


@dataclass(frozen=True)
class Identity:
    """A person or a pipeline's principal. `user` is the name that Trino sees."""

    user: str
    groups: frozenset[str]
    is_admin: bool = False
    is_pipeline: bool = False

    @classmethod
    def of_pipelines(cls, group: str) -> Identity:
        return cls(pipeline_principal(group), frozenset([group]), group == ADMINISTRATORS, is_pipeline=True)


# `nova run`, `nova sql` without a server, and hand-written DAGs: whoever runs them can open the lake's files.
MACHINE_OWNER = Identity("nova", frozenset(), is_admin=True)


@dataclass(frozen=True)
class Access:
    identity: Identity
    catalogs: Mapping[str, Catalog]

    @classmethod
    def current(cls, settings: Settings, identity: Identity) -> Access:
        return cls(identity, read_catalogs(settings))

    def allows(self, verb: Verb, name: str) -> bool:
        catalog, groups = self.catalogs.get(name), self.identity.groups
        if catalog is None:
            return False
        enough = _VERBS[_VERBS.index(verb) :]
        granted = any(grant.group in groups and grant.verb in enough for grant in catalog.grants)
        return granted or self.identity.is_admin or catalog.owner in groups

    def require(self, verb: Verb, name: str) -> None:
        if name not in self.catalogs:
            raise NotFoundError(f"the catalog {name} does not exist")
        if not self.allows(verb, name):
            raise ForbiddenError(
                f"access denied: {self.identity.user} needs `{verb}` on the catalog {name}; "
                "ask its owner for a grant"
            )

    def browsable(self) -> list[Catalog]:
        return [catalog for name, catalog in sorted(self.catalogs.items()) if self.allows("browse", name)]
