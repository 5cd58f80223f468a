"""What the rules on a table, and on all that it came from, hide of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from airflow_nova.governance.expressions import written
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects.origins import Origin
from airflow_nova.providers.objects.policies import MaskRule, Rule
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.policy_expression import Template, read_expression


class Gap(NamedTuple):
    """Why a rule cannot be applied to a table, which closes it."""

    reason: str
    token: str | None
    """What an administrator accepts to open it, until the rule or the origin changes. None if no one can."""


@dataclass
class Restriction:
    filters: list[str] = field(default_factory=list)
    masks: dict[str, str | None] = field(default_factory=dict)
    """The expression that stands for each masked column, or None for NULL."""
    gaps: list[Gap] = field(default_factory=list)
    policies: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.filters or self.masks or self.gaps)


def restriction_of(
    table: str,
    types: Mapping[str, str],
    applying: Iterable[tuple[Rule, Origin]],
    subject: Subject,
    opened: frozenset[str],
) -> Restriction:
    parts = [_Part(table, types, rule, origin, subject) for rule, origin in applying]
    whole = Restriction()
    for part in parts:
        hidden = {name for other in parts if other.rule.digest != part.rule.digest for name in other.masks}
        if part.rule.author_is_bound and (probed := part.filtered_by & hidden):
            reason = f"the policy {part.rule.name} filters by {min(probed)}, which is masked from its author"
            part.gaps.append(Gap(reason, None))
        for name, (sql, read) in part.masks.items():
            # One policy's mask never shows what another hides.
            is_alone = whole.masks.get(name, sql) == sql and not (read - {name}) & hidden
            whole.masks[name] = sql if is_alone else None
        gaps = [gap for gap in part.gaps if gap.token not in opened]
        whole.gaps += gaps
        whole.filters += [part.filter] if part.filter and part.filter not in whole.filters else []
        if (part.filter or part.masks or gaps) and part.rule.name not in whole.policies:
            whole.policies.append(part.rule.name)
    return whole


class _Part:
    """One rule, as it reaches the table from one origin."""

    def __init__(
        self, table: str, types: Mapping[str, str], rule: Rule, origin: Origin, subject: Subject
    ) -> None:
        self.rule = rule
        self._origin = origin
        self._types = types
        self._subject = subject
        self._is_own = origin.dataset == table
        self.gaps: list[Gap] = []
        self.filter: str | None = None
        self.filtered_by: set[str] = set()
        self.masks: dict[str, tuple[str | None, set[str]]] = {}
        """Each with the columns that it reads."""
        if origin.is_untraced and (rule.masks or not self._is_own):
            self._untraceable("its columns could not be traced")
        if rule.row_filter:
            self._add_filter(read_expression(rule.row_filter))
        for mask in rule.masks:
            for column in mask.columns:
                self._add_mask(column, mask)

    def _add_filter(self, template: Template) -> None:
        names = self._copies(template)
        if missing := template.names("column") - names.keys():
            self._lacks(min(missing), f"no column here holds the {min(missing)} of the rows behind each row")
        else:
            self.filter = written(template, self._subject, names, self._types) or "false"
            self.filtered_by = set(names.values())

    def _add_mask(self, column: str, mask: MaskRule) -> None:
        origin = self._origin
        # A policy for a whole schema or project masks the column wherever there is one.
        if origin.dataset in self.rule.datasets and column not in (
            self._types if self._is_own else origin.feeds
        ):
            self._lacks(column, f"there was no column {column} to trace")
        if column in origin.steers:
            self._untraceable(f"its rows were chosen by the masked {column}")
        template = read_expression(mask.expression) if mask.expression else None
        names = self._copies(template) if template else {}
        for name in origin.feeds.get(column, frozenset()) & self._types.keys():
            is_copy = name in origin.copies.get(column, ()) and name not in self.masks
            if template and is_copy and template.names("column") <= names.keys():
                sql = written(template, self._subject, names, self._types, name)
                self.masks[name] = sql, set(names.values())
            else:
                self.masks[name] = None, set()
        for behind in self.rule.columns_behind(column, origin.dataset):
            if behind in origin.steers and column not in origin.steers:
                self._untraceable(f"its rows were chosen by the masked {behind}")
            for name in origin.feeds.get(behind, frozenset()) & self._types.keys():
                self.masks.setdefault(name, (None, set()))

    def _copies(self, template: Template) -> dict[str, str]:
        here = {
            column: self._origin.copies.get(column, frozenset()) & self._types.keys()
            for column in template.names("column")
        }
        return {column: min(names) for column, names in here.items() if names}

    def _lacks(self, column: str, if_inherited: str) -> None:
        if self._is_own:
            self.gaps.append(
                Gap(f"the policy {self.rule.name} names a column {column}, which it lacks", None)
            )
        else:
            self._untraceable(if_inherited)

    def _untraceable(self, why: str) -> None:
        origin = self._origin
        lineage = replace(origin, rules=frozenset())
        token = digest_of(msgspec.json.encode([self.rule.digest, lineage], order="sorted"))
        reason = f"it holds data of {origin.dataset}, which the policy {self.rule.name} governs, and {why}"
        self.gaps.append(Gap(reason, token))
