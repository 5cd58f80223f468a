"""Where attributes come from. They decide what people see, so only administrators set them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import Account, Directory, find_account, require_group
from airflow_nova.control.policies.views import AttributeProvider, Membership
from airflow_nova.control.secrets import Secrets
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.policies import AttributeProviderRow, MembershipRow, PolicyRow
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError
from airflow_nova.providers.egress import EgressGuard
from airflow_nova.resources.attributes import checked_attributes
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS
from airflow_nova.settings import Settings

_URL = re.compile(
    r"https?://(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?(?:[/?][!-\"$-~]{0,2000})?", re.ASCII
)
_PATH = re.compile(r"(?:[\w-]+(?:\.[\w-]+){0,20})?")
_HEADER = re.compile(r"[A-Za-z0-9-]{1,100}")
_HEADER_VALUE = re.compile(r"[!-~](?:[ -~]{0,8000}[!-~])?")
_MOST_HEADERS = 20
_LONGEST_CACHE_SECONDS = 86_400


def forget_attributes(session: Session, group: str, sub: str | None = None) -> None:
    """When a group is deleted, or a member leaves it, so that nothing comes back with the name.

    A deleted group's policies stay in force, and pass to the administrators.
    """
    session.execute(delete(MembershipRow).filter_by(owner_group=group, **({"sub": sub} if sub else {})))
    if sub is None:
        session.execute(update(PolicyRow).filter_by(owner_group=group).values(owner_group=ADMINISTRATORS))
        session.execute(delete(AttributeProviderRow).filter_by(owner_group=group))


@dataclass
class AttributeSources:
    settings: Settings
    store: Store
    audit: Audit
    directory: Directory
    secrets: Secrets

    def membership(self, caller: Caller, group: str, user: str) -> Membership:
        caller.require_admin("read attributes")
        account = self._member(group, user)
        with self.store.read() as session:
            row = session.get(MembershipRow, (account.sub, group))
        return Membership(user=account.name, group=group, attributes=row.attributes if row else {})

    def set_membership(self, caller: Caller, group: str, user: str, given: Mapping[str, Any]) -> Membership:
        with self._change(caller, "attributes.set", user, group) as session:
            account, attributes = self._member(group, user), checked_attributes(given)
            session.merge(MembershipRow(sub=account.sub, owner_group=group, attributes=attributes))
        return Membership(user=account.name, group=group, attributes=attributes)

    def provider(self, caller: Caller, group: str) -> AttributeProvider:
        caller.require_admin("read attribute providers")
        require_group(self.directory, group)
        with self.store.read() as session:
            return _view(_provider(session, group))

    def providers(self, caller: Caller) -> list[AttributeProvider]:
        caller.require_admin("read attribute providers")
        with self.store.read() as session:
            rows = session.scalars(select(AttributeProviderRow).order_by(AttributeProviderRow.owner_group))
            return [_view(row) for row in rows]

    def set_provider(
        self, caller: Caller, group: str, url: str, headers: Mapping[str, str] | None, path: str, seconds: int
    ) -> AttributeProvider:
        """With no `headers` the stored ones stay, as long as the address does."""
        with self.audit.attempt(caller, "attribute_provider.set", group):
            caller.require_admin("set attributes")
            self._check(url, headers or {}, path, seconds)
            sealed = self.secrets.seal(headers or {})
            with self.store.write() as session:
                require_group(self.directory, group)
                row = session.get(AttributeProviderRow, group)
                if headers is None and row is not None and row.header_names and row.url != url:
                    raise ConfigError("headers: a new address needs them again; give {} for none")
                if row is None:
                    session.add(row := AttributeProviderRow(owner_group=group))
                    headers = headers or {}
                if headers is not None:
                    row.header_names, row.sealed_headers = sorted(headers), sealed
                row.url, row.path, row.cache_seconds = url, path, seconds
        return _view(row)

    def remove_provider(self, caller: Caller, group: str) -> None:
        with self._change(caller, "attribute_provider.delete", group, group) as session:
            session.delete(_provider(session, group))

    def _check(self, url: str, headers: Mapping[str, str], path: str, seconds: int) -> None:
        if not (match := _URL.fullmatch(url)):
            raise ConfigError("url: write https://host/path, with any credentials in `headers`")
        EgressGuard(self.settings.egress_allow).check(match[1] or match[2], "url")
        if len(path) > 500 or not _PATH.fullmatch(path):
            raise ConfigError("path: give the keys that lead to the attributes, with dots between them")
        if not 0 <= seconds <= _LONGEST_CACHE_SECONDS:
            raise ConfigError(f"cacheSeconds: give 0 to {_LONGEST_CACHE_SECONDS:,}")
        is_plain = all(
            _HEADER.fullmatch(name) and _HEADER_VALUE.fullmatch(text) for name, text in headers.items()
        )
        if len(headers) > _MOST_HEADERS or not is_plain:
            raise ConfigError(f"headers: give up to {_MOST_HEADERS}, each a name and one line of ASCII")

    def _member(self, group: str, user: str) -> Account:
        require_group(self.directory, group)
        if group not in (account := find_account(self.directory, user)).groups:
            raise ConflictError(f"{account.name} is not a member of {group}; add them first")
        return account

    @contextmanager
    def _change(self, caller: Caller, action: str, subject: str, group: str) -> Iterator[Session]:
        with self.audit.attempt(caller, action, subject, group=group[:80]):
            caller.require_admin("set attributes")
            with self.store.write() as session:
                require_group(self.directory, group)
                yield session


def _provider(session: Session, group: str) -> AttributeProviderRow:
    if (row := session.get(AttributeProviderRow, group)) is None:
        raise NotFoundError(f"the group {group} has no attribute provider")
    return row


def _view(row: AttributeProviderRow) -> AttributeProvider:
    return AttributeProvider(
        group=row.owner_group,
        url=row.url,
        path=row.path,
        cache_seconds=row.cache_seconds,
        header_names=row.header_names,
    )
