"""Policies on lake tables, the attributes that policies name, and what they come to."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from airflow_nova.control.policies.book import API_SCOPE
from airflow_nova.control.policies.views import AttributeProvider, Membership, Opening, Preview, StoredPolicy
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.nova_views.rest.shapes import Shape

router = APIRouter(prefix="/governance")
_MEMBERSHIP = "/groups/{group}/members/{user}/attributes"
_PROVIDER = "/groups/{group}/attribute-provider"


class MaskRequest(Shape, extra="forbid"):
    columns: list[str]
    expression: str | None = None
    unless: str | None = None


class PolicyRequest(Shape, extra="forbid"):
    """A misspelt key is refused, as leaving it out could hide less than was meant."""

    tables: list[str]
    owner_group: str | None = None
    description: str = ""
    roles: list[str] = Field(default=[])
    exempt: list[str] = Field(default=[])
    row_filter: str | None = None
    masks: list[MaskRequest] = Field(default=[])
    active: bool = True


class PolicyList(Shape):
    policies: list[StoredPolicy]


class ProviderList(Shape):
    providers: list[AttributeProvider]


class AttributesRequest(Shape):
    attributes: dict[str, Any]


class ProviderRequest(Shape):
    url: str
    headers: dict[str, str] | None = None
    path: str = ""
    cache_seconds: int = 300


@router.get("/policies")
def policies_list(caller: CallerDep, services: ServicesDep) -> PolicyList:
    """The policies of the caller's groups, from this API, from bundles and from projects' main branches."""
    return PolicyList(policies=services.policies.all(caller))


@router.put("/policies/{name}")
def policies_put(name: str, body: PolicyRequest, caller: CallerDep, services: ServicesDep) -> StoredPolicy:
    """Puts a policy on lake tables, at once. It needs `manage` on their catalogs.

    Whoever a policy binds can neither change nor delete it.
    """
    return services.policies.put(caller, name, body.owner_group, body.model_dump(exclude={"owner_group"}))


@router.delete("/policies/{name}", status_code=204)
def policies_delete(name: str, caller: CallerDep, services: ServicesDep, scope: str = API_SCOPE) -> None:
    """With `scope`, an administrator deletes one that a bundle or a deleted project has left."""
    services.policies.remove(caller, name, scope)


@router.get("/policy-preview")
@in_own_threads
def policies_preview(
    user: str, caller: CallerDep, services: ServicesDep, table: str | None = None
) -> Preview:
    """A user's attributes and what each policy compiles to for them, and on one table. For administrators."""
    return services.policies.preview(caller, user, table)


@router.put("/opened-tables/{table}")
@in_own_threads
def policies_table_open(table: str, caller: CallerDep, services: ServicesDep) -> Opening:
    """Opens a table that is closed because a policy could not be traced to it. For administrators.

    What could be traced stays filtered and masked. It closes again if the policy or its lineage changes.
    """
    return services.policies.tables.open(caller, table)


@router.delete("/opened-tables/{table}", status_code=204)
@in_own_threads
def policies_table_close(table: str, caller: CallerDep, services: ServicesDep) -> None:
    """Takes back every opening of a table. For administrators."""
    services.policies.tables.close(caller, table)


@router.get(_MEMBERSHIP)
def attributes_get(group: str, user: str, caller: CallerDep, services: ServicesDep) -> Membership:
    """The attributes of one membership. For administrators."""
    return services.policies.attributes.membership(caller, group, user)


@router.put(_MEMBERSHIP)
def attributes_put(
    group: str, user: str, body: AttributesRequest, caller: CallerDep, services: ServicesDep
) -> Membership:
    """Replaces the attributes of one membership: texts, numbers, booleans or lists. For administrators."""
    return services.policies.attributes.set_membership(caller, group, user, body.attributes)


@router.get("/attribute-providers")
def attribute_providers_list(caller: CallerDep, services: ServicesDep) -> ProviderList:
    """Every group's attribute provider, without the values of its headers. For administrators."""
    return ProviderList(providers=services.policies.attributes.providers(caller))


@router.get(_PROVIDER)
def attribute_provider_get(group: str, caller: CallerDep, services: ServicesDep) -> AttributeProvider:
    """A group's attribute provider, without the values of its headers. For administrators."""
    return services.policies.attributes.provider(caller, group)


@router.put(_PROVIDER)
def attribute_provider_put(
    group: str, body: ProviderRequest, caller: CallerDep, services: ServicesDep
) -> AttributeProvider:
    """Sets the service that is asked for the attributes of a group's members. For administrators.

    It gets a GET with the member's address in place of `{email}`, or else as the parameter `email`.
    """
    return services.policies.attributes.set_provider(
        caller, group, body.url, body.headers, body.path, body.cache_seconds
    )


@router.delete(_PROVIDER, status_code=204)
def attribute_provider_delete(group: str, caller: CallerDep, services: ServicesDep) -> None:
    """Its attributes are gone at once. For administrators."""
    services.policies.attributes.remove_provider(caller, group)
