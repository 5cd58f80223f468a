"""The people who may sign in, and the groups that they are in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import delete
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import (
    ADMIN_ROLE,
    BASE_ROLE,
    EMAIL,
    USER_NAME,
    Account,
    Directory,
    find_account,
    require_group,
)
from airflow_nova.control.policies.attributes import forget_attributes
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.resources.accounts import NewUser, UserChange, UserView


@dataclass
class Users:
    store: Store
    audit: Audit
    directory: Directory

    def all(self, caller: Caller) -> list[UserView]:
        caller.require_admin("list users")
        return [_view(account) for account in sorted(self.directory.users(), key=lambda user: user.name)]

    def create(self, caller: Caller, new: NewUser) -> UserView:
        display_name, email = new.display_name or new.name, new.email or _made_up_email(new.name)
        password = new.password.get_secret_value()
        with self._change(caller, "user.create", new.name) as (_, detail):
            if not USER_NAME.fullmatch(new.name):
                raise ConfigError(
                    f"name: found {new.name[:80]!r}; use up to 64 letters, digits and the signs . _ @ -"
                )
            if len(display_name) > 256 or not display_name.isprintable():
                raise ConfigError("displayName: use up to 256 printable characters")
            if not (EMAIL.fullmatch(email) and email.isprintable()):
                raise ConfigError(f"email: found {email[:80]!r}; write name@host")
            _check_password(password)
            for group in set(new.groups):
                require_group(self.directory, group)
            for other in self.directory.users():
                if other.name.lower() == new.name.lower():
                    raise ConflictError(f"the user {other.name} already exists")
                if other.email.lower() == email.lower():
                    raise ConflictError(f"the user {other.name} already has the address {email}")
            detail.update(groups=sorted(set(new.groups)), admin=new.admin)
            roles = {BASE_ROLE, *new.groups, *([ADMIN_ROLE] if new.admin else [])}
            self.directory.add_user(new.name, display_name, email, password, roles)
            return _view(find_account(self.directory, new.name))

    def update(self, caller: Caller, name: str, change: UserChange) -> UserView:
        with self._change(caller, "user.update", name, **change.model_dump(exclude_none=True)):
            account = find_account(self.directory, name)
            if change.admin is False or change.active is False:
                self._require_another_admin(account)
            if change.admin not in (None, account.is_admin):
                demoted = _own(account).roles - {ADMIN_ROLE} | {BASE_ROLE}
                self.directory.set_roles(
                    account.sub, account.roles | {ADMIN_ROLE} if change.admin else demoted
                )
            if change.active is not None:
                self.directory.set_active(account.sub, change.active)
            return _view(find_account(self.directory, name))

    def set_member(self, caller: Caller, name: str, group: str, member: bool) -> UserView:
        with self._change(caller, "user.join" if member else "user.leave", name, group=group[:80]) as (
            session,
            _,
        ):
            account = _own(find_account(self.directory, name))
            require_group(self.directory, group)
            roles = account.roles | {group} if member else account.roles - {group}
            self.directory.set_roles(account.sub, roles)
            if not member:
                forget_attributes(session, group, account.sub)
            return _view(replace(account, roles=roles))

    def set_password(self, caller: Caller, name: str, password: str) -> None:
        with self._change(caller, "user.password", name):
            account = _own(find_account(self.directory, name))
            _check_password(password)
            self.directory.set_password(account.sub, password)

    def token(self, caller: Caller, name: str) -> str:
        with self._change(caller, "user.token", name):
            account = _own(find_account(self.directory, name))
            if not account.active:
                raise ConflictError(f"the user {account.name} is deactivated; activate them first")
            return self.directory.token(account.sub)

    def delete(self, caller: Caller, name: str) -> None:
        with self._change(caller, "user.delete", name) as (session, _):
            account = find_account(self.directory, name)
            self._require_another_admin(account)
            session.execute(delete(ConnectionRow).filter_by(scope="personal", owner=account.sub))
            self.directory.delete_user(account.sub)

    @contextmanager
    def _change(
        self, caller: Caller, action: str, name: str, **known: Any
    ) -> Iterator[tuple[Session, dict[str, Any]]]:
        """The store's writers take turns, so two administrators cannot remove each other at once."""
        with self.audit.attempt(caller, action, name, **known) as detail:
            caller.require_admin("manage users")
            with self.store.write() as session:
                yield session, detail

    def _require_another_admin(self, leaving: Account) -> None:
        if {user.sub for user in self.directory.users() if user.is_admin and user.active} == {leaving.sub}:
            raise ConflictError(f"{leaving.name} is the last administrator; make another one first")


def _own(account: Account) -> Account:
    if account.from_provider:
        raise ConflictError(
            f"{account.name} signs in through the identity provider; "
            "their groups, password and tokens are managed there"
        )
    return account


def _made_up_email(name: str) -> str:
    """Airflow wants each user to have an address of their own."""
    return name if EMAIL.fullmatch(name) else f"{name}@localhost"


def _check_password(password: str) -> None:
    if not (8 <= len(password) <= 1024 and password.isprintable() and password.strip()):
        raise ConfigError("password: use 8 to 1,024 printable characters")


def _view(account: Account) -> UserView:
    return UserView(
        name=account.name,
        display_name=account.display_name,
        email=account.email,
        groups=sorted(account.groups),
        admin=account.is_admin,
        active=account.active,
    )
