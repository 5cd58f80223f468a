"""Where a pipeline's tasks run, and with how much, under Airflow's Kubernetes executor."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.resources.base import Model, Text, spelled
from airflow_nova.resources.problems import validated

_UNITS = {
    "": Decimal(1),
    "m": Decimal("0.001"),
    **{unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)},
    **{f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)},
}
_QUANTITY = rf"((?:[0-9]{{1,18}}(?:\.[0-9]{{0,9}})?|\.[0-9]{{1,9}})(?:e[0-9]{{1,2}}$)?)({'|'.join(_UNITS)})"
_LABEL = r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_LABEL}"

Quantity = Annotated[Text, spelled(_QUANTITY, "a Kubernetes quantity such as 500m, 2 or 512Mi")]
Resource = Literal["cpu", "memory"]
LabelKey = Annotated[str, spelled(_LABEL_KEY, "a Kubernetes label's key, such as kubernetes.io/arch")]
LabelValue = Annotated[
    Text, spelled(f"(?:{_LABEL})?", "up to 63 letters, digits, dots, dashes and underscores")
]


def _amount(quantity: str) -> Decimal:
    match = re.fullmatch(_QUANTITY, quantity)
    assert match is not None
    return Decimal(match[1]) * _UNITS[match[2]]


class Resources(Model):
    requests: dict[Resource, Quantity] = Field(default={})
    limits: dict[Resource, Quantity] = Field(default={})

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for name, limit in self.limits.items():
            if _amount(request := self.requests.get(name, "0")) > _amount(limit):
                raise ValueError(f"the {name} request {request} is above the limit {limit}; raise the limit")
        return self


class Toleration(Model):
    key: LabelKey | None = None
    operator: Literal["Equal", "Exists"] | None = None
    value: LabelValue | None = None
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None

    @model_validator(mode="after")
    def _check_operator(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("the operator Exists takes no value; remove it")
        if self.operator != "Exists" and self.key is None:
            raise ValueError("give a key, or the operator Exists")
        return self


class WorkerSettings(Model):
    resources: Resources = Resources()
    node_selector: dict[LabelKey, LabelValue] = Field(default={}, max_length=100)
    tolerations: list[Toleration] = Field(default=[], max_length=100)

    def overridden_by(self, other: WorkerSettings) -> WorkerSettings:
        """Resources merge by key. A node selector or tolerations that `other` has replace these whole."""
        resources = {
            "requests": self.resources.requests | other.resources.requests,
            "limits": self.resources.limits | other.resources.limits,
        }
        return validated(
            WorkerSettings,
            {
                "resources": resources,
                "nodeSelector": other.node_selector or self.node_selector,
                "tolerations": other.tolerations or self.tolerations,
            },
        )
