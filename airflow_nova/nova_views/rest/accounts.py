"""Users, owner groups, principals and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import SecretStr, StrictBool

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.resources.accounts import (
    AuditPage,
    AuditQuery,
    GroupPrincipal,
    GroupView,
    NewUser,
    PrincipalView,
    UserChange,
    UserView,
)
from airflow_nova.resources.base import Model

router = APIRouter()


class UserList(Model):
    users: list[UserView]


class NewPassword(Model):
    password: SecretStr


class UserToken(Model):
    token: str


class GroupList(Model):
    groups: list[GroupView]


class NewGroup(Model):
    name: str
    principal: StrictBool = True
    """Whether to give the group its ready principal."""


class PrincipalList(Model):
    principals: list[PrincipalView]


class GroupPrincipalList(Model):
    groups: list[GroupPrincipal]


class NewPrincipal(Model):
    owner_group: str


class PrincipalChange(Model):
    ready: StrictBool


@router.get("/users")
def users_list(services: ServicesDep, caller: CallerDep) -> UserList:
    """Every user, by name. Administrators only."""
    return UserList(users=services.users.all(caller))


@router.post("/users", status_code=201)
def users_create(services: ServicesDep, caller: CallerDep, body: NewUser) -> UserView:
    """Add a user. Administrators only. 404 for an unknown group; 409 if the name or address is taken."""
    return services.users.create(caller, body)


@router.patch("/users/{name}")
def users_update(services: ServicesDep, caller: CallerDep, name: str, body: UserChange) -> UserView:
    """Activate or deactivate a user, or make or unmake an administrator.

    Administrators only. 409 if no active administrator would be left.
    """
    return services.users.update(caller, name, body)


@router.delete("/users/{name}", status_code=204)
def users_delete(services: ServicesDep, caller: CallerDep, name: str) -> None:
    """Delete a user and their personal connections. Administrators only; 409 for the last of those."""
    services.users.delete(caller, name)


@router.put("/users/{name}/password", status_code=204)
def users_password_set(services: ServicesDep, caller: CallerDep, name: str, body: NewPassword) -> None:
    """Set a user's password, which ends their tokens and sessions. Administrators only."""
    services.users.set_password(caller, name, body.password.get_secret_value())


@router.post("/users/{name}/tokens", status_code=201)
def users_token_create(services: ServicesDep, caller: CallerDep, name: str) -> UserToken:
    """A bearer token that acts as this user. Administrators only. 409 if the user is deactivated."""
    return UserToken(token=services.users.token(caller, name))


@router.put("/users/{name}/groups/{group}")
def users_group_add(services: ServicesDep, caller: CallerDep, name: str, group: str) -> UserView:
    """Put a user in a group, if they are not in it yet. Administrators only."""
    return services.users.set_member(caller, name, group, member=True)


@router.delete("/users/{name}/groups/{group}")
def users_group_remove(services: ServicesDep, caller: CallerDep, name: str, group: str) -> UserView:
    """Take a user out of a group, if they are in it. Administrators only."""
    return services.users.set_member(caller, name, group, member=False)


@router.get("/groups")
def groups_list(services: ServicesDep, caller: CallerDep) -> GroupList:
    """Every owner group with its members, by name. Administrators only."""
    return GroupList(groups=services.groups.all(caller))


@router.post("/groups", status_code=201)
def groups_create(services: ServicesDep, caller: CallerDep, body: NewGroup) -> GroupView:
    """Add an owner group, with no members. Administrators only. 409 if the name is taken."""
    return services.groups.create(caller, body.name, body.principal)


@router.delete("/groups/{name}", status_code=204)
def groups_delete(services: ServicesDep, caller: CallerDep, name: str) -> None:
    """Delete a group, its principal and its grants.

    Administrators only. 409 while it owns pipelines, connections, notebooks or catalogs.
    """
    services.groups.delete(caller, name)


@router.get("/service-principals")
def service_principals_list(services: ServicesDep, caller: CallerDep) -> PrincipalList:
    """The principals of the caller's groups, by name. An administrator sees all."""
    return PrincipalList(principals=services.principals.visible(caller))


@router.post("/service-principals", status_code=201)
def service_principals_create(services: ServicesDep, caller: CallerDep, body: NewPrincipal) -> PrincipalView:
    """Give a group its principal, `pipeline-<group>`. Administrators only. 409 if it has it already."""
    return services.principals.create(caller, body.owner_group)


@router.patch("/service-principals/{name}")
def service_principals_update(
    services: ServicesDep, caller: CallerDep, name: str, body: PrincipalChange
) -> PrincipalView:
    """Disable or enable a principal. While it is disabled its group's tasks fail. Administrators only."""
    return services.principals.set_ready(caller, name, body.ready)


@router.delete("/service-principals/{name}", status_code=204)
def service_principals_delete(services: ServicesDep, caller: CallerDep, name: str) -> None:
    """Delete a principal. Its group's tasks fail until it is created again. Administrators only."""
    services.principals.delete(caller, name)


@router.get("/pipelines/principals")
def pipelines_principals(services: ServicesDep, caller: CallerDep) -> GroupPrincipalList:
    """The caller's own groups, by name, and whether each has the ready principal that scheduling needs."""
    return GroupPrincipalList(groups=services.principals.of_own_groups(caller))


@router.get("/audit")
def audit_list(services: ServicesDep, caller: CallerDep, query: Annotated[AuditQuery, Query()]) -> AuditPage:
    """The audit log, newest first, a page at a time. Administrators only."""
    return services.audit.search(caller, query)
