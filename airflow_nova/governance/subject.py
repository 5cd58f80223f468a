"""Whom policies are compiled for, and what each policy comes to for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import replace

from airflow_nova.governance.access import Identity
from airflow_nova.governance.origins import source_dataset
from airflow_nova.providers.objects.policies import MaskRule, Rule
from airflow_nova.resources.attributes import Attribute, Scalar, as_list
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.policy import Policy

_NO = ("", "false", "no", "0", "0.0")


class Subject(msgspec.Struct, frozen=True):
    user: str
    roles: frozenset[str] | None
    """None if they could not be verified. Then every policy binds."""
    is_admin: bool = False
    attributes: Mapping[str, Attribute] = {}

    @classmethod
    def of(cls, identity: Identity, attributes: Mapping[str, Attribute] | None = None) -> Subject:
        roles = identity.groups | {identity.user} if identity.is_pipeline else identity.groups
        own: dict[str, Attribute] = {"user": identity.user, "groups": [*sorted(identity.groups)]}
        return cls(identity.user, roles, identity.is_admin, {**(attributes or {}), **own})

    @classmethod
    def unverified(cls, identity: Identity) -> Subject:
        return cls(identity.user, None)

    def is_bound_by(self, rule: Rule) -> bool:
        if self.roles is None:
            return True
        is_named = not rule.roles or bool(rule.roles & self.roles)
        return is_named and not self.is_admin and not rule.exempt & self.roles

    def values(self, attribute: str) -> list[Scalar]:
        """Empty if the subject lacks it."""
        return as_list(self.attributes.get(attribute, []))

    def compiled(self, rules: Iterable[Rule]) -> tuple[Rule, ...]:
        """Those that hide something from the subject, less the masks that an attribute lifts."""
        return narrowed((rule, self.masks_holding(rule)) for rule in rules if self.is_bound_by(rule))

    def masks_holding(self, rule: Rule) -> list[int]:
        return [
            place for place, mask in enumerate(rule.masks) if not (mask.unless and self._has(mask.unless))
        ]

    def _has(self, attribute: str) -> bool:
        values = self.values(attribute)
        return bool(values) and all(str(value).strip().lower() not in _NO for value in values)


def narrowed(rules: Iterable[tuple[Rule, list[int]]]) -> tuple[Rule, ...]:
    """Each rule with only the masks at those places, if it still hides something."""
    return tuple(
        rule if len(places) == len(rule.masks) else replace(rule, masks=tuple(rule.masks[n] for n in places))
        for rule, places in rules
        if rule.row_filter or places
    )


def rule_of(name: str, policy: Policy, datasets: Iterable[str], author_is_bound: bool = False) -> Rule:
    masks = (
        MaskRule(tuple(map(str.lower, mask.columns)), mask.expression, mask.unless and mask.unless.lower())
        for mask in policy.masks
    )
    return Rule(
        name,
        digest_of(policy.model_dump_json(include={"roles", "exempt", "row_filter", "masks"}).encode()),
        tuple(datasets),
        frozenset(policy.roles),
        frozenset(policy.exempt),
        policy.row_filter,
        tuple(masks),
        author_is_bound,
    )


def project_rules(project: str, policies: Mapping[str, Policy]) -> list[Rule]:
    return [
        rule_of(f"{project}/{name}", policy, [source_dataset(project, policy.source)])
        for name, policy in policies.items()
        if policy.active
    ]
