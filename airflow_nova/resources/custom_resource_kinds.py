"""Every kind of custom resource. The rules on their values are those of the services that take them in."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from airflow_nova.errors import ConfigError
from airflow_nova.resources.base import GroupName, Model
from airflow_nova.resources.catalog import Catalog, Grant
from airflow_nova.resources.custom_resource import CustomResource, PipelineResource, StreamResource
from airflow_nova.resources.problems import closest, validated
from airflow_nova.resources.warehouse import Size

_LAYER_LABEL = "stardelt.io/layer"


def _unquoted(advice: str) -> WrapValidator:
    """For a place where someone may have written a secret, which an error must not repeat."""

    def check(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(check)


class SecretKeys(Model):
    keys: list[str] = Field(default=[])
    """The secret's fields. Each is read from the reference `<ownerGroup>/<name>/<key>`."""


class ConnectionSpec(Model):
    scope: Literal["group", "managed"]
    type: str
    owner_group: str | None = None
    usable_by: list[str] = Field(default=[])
    config: Annotated[dict[str, str], _unquoted("give keys with text values")] = Field(default={})
    refresh_interval: str | None = None
    secret: Annotated[
        SecretKeys, _unquoted("give only the names of its fields, as in {keys: [user, password]}")
    ] = SecretKeys()


class ConnectionResource(CustomResource):
    """An outside system that tasks may use. Its secrets stay in the secret store."""

    kind: Literal["Connection"]
    spec: ConnectionSpec


class PrincipalSpec(Model):
    owner_group: GroupName
    purpose: Literal["pipeline", "maintenance", "collector"] = "pipeline"
    audiences: list[Literal["trino", "lakekeeper"]] = Field(default=[])
    """It changes nothing, as a principal signs in to no outside service."""


class PrincipalResource(CustomResource):
    """An identity of a group. Its pipelines run as the one named `pipeline-<ownerGroup>`."""

    kind: Literal["ServicePrincipal"]
    spec: PrincipalSpec


class WarehouseGrant(Model):
    group: GroupName


class Concurrency(Model):
    running: int | None = None
    queued: int | None = None
    memory_share: str | None = None
    """Such as 30%."""


class WarehouseSpec(Model):
    display_name: str | None = None
    size: Size = "small"
    default: bool = False
    """For people whose groups have no warehouse."""
    grants: list[WarehouseGrant] = Field(default=[])
    concurrency: Concurrency = Concurrency()
    """A number that is left out is the size's own."""
    time_limit_seconds: int | None = None


class WarehouseResource(CustomResource):
    """A class of compute that people's statements run in."""

    kind: Literal["SqlWarehouse"]
    spec: WarehouseSpec

    def as_definition(self) -> dict[str, Any]:
        return {
            **self.spec.model_dump(exclude={"grants", "concurrency"}),
            **self.spec.concurrency.model_dump(),
            "groups": [grant.group for grant in self.spec.grants],
        }


class CatalogSpec(Model):
    owner: GroupName
    grants: list[Grant] = Field(default=[])


class CatalogResource(CustomResource):
    """A catalog of the lake, and who may do what in it. The label stardelt.io/layer gives its layer."""

    kind: Literal["Catalog"]
    spec: CatalogSpec

    def as_catalog(self) -> Catalog:
        layer = self.metadata.labels.get(_LAYER_LABEL)
        return validated(Catalog, {"name": self.metadata.name, "layer": layer, **self.spec.model_dump()})


KINDS: dict[str, type[CustomResource]] = {
    "Pipeline": PipelineResource,
    "StreamApp": StreamResource,
    "Connection": ConnectionResource,
    "ServicePrincipal": PrincipalResource,
    "SqlWarehouse": WarehouseResource,
    "Catalog": CatalogResource,
}


def plural(kind: str) -> str:
    return f"{kind.lower()}s"


def read_resource(data: dict[str, Any]) -> CustomResource:
    if (kind := str(data.get("kind"))) not in KINDS:
        raise ConfigError(f"kind: found {kind[:80]!r}; {closest(kind, KINDS)}")
    return validated(KINDS[kind], data)


class Condition(Model):
    type: str
    status: Literal["True", "False"]
    reason: str
    message: str
    last_transition_time: str


class Status(Model):
    """Whether Nova has taken the resource in."""

    ready: bool
    observed_generation: int | None = None
    conditions: list[Condition]
