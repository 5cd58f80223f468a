"""The policies in force at one moment, as they bear on one subject."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

import msgspec

from airflow_nova.governance.access import Identity
from airflow_nova.governance.grants import Grant, grant_for, verified
from airflow_nova.governance.origins import origins_of, patterns_of, source_dataset
from airflow_nova.governance.restrictions import Gap, Restriction, restriction_of
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects.origins import STAGING_PREFIX, Origin, Record, Records
from airflow_nova.providers.objects.policies import Rule, read_book
from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.settings import Settings

READS_KEY = "nova_reads"
"""In an executed notebook's metadata, the `ancestry` of the tables that it read."""


class Sight:
    def __init__(self, settings: Settings, grant: Grant) -> None:
        self.subject = grant.subject
        self.rules = grant.rules
        self._records = Records(settings)
        self._seen: dict[TableName, Record] = {}
        self.is_unbound = self.subject.is_admin or not (self.rules or self._records.any_has_rules())
        """Whether nothing anywhere is hidden from the subject."""

    @classmethod
    def of(cls, settings: Settings, subject: Subject) -> Sight:
        return cls(settings, grant_for(subject, read_book(settings)))

    @classmethod
    def granted(cls, settings: Settings, token: str | None, identity: Identity) -> Sight:
        return cls(settings, verified(settings, token, identity, read_book(settings)))

    @classmethod
    def of_anyone(cls, settings: Settings) -> Sight:
        """It lacks whatever is hidden from someone."""
        return cls.of(settings, Subject("anyone", None))

    def reaches(self, name: TableName, with_earlier: bool = False) -> bool:
        """Whether a rule bears on the table or on one that it came from. The lake is not asked."""
        if self.is_unbound:
            return False
        self._seen.setdefault(name, self._records.find(name))
        origins = origins_of(self._records, name, (), with_earlier)
        return name.table.startswith(STAGING_PREFIX) or any(map(self._rules_of, origins))

    def reaches_any(self, datasets: Iterable[str] | None) -> bool:
        """For what was stored with the `ancestry` of the tables behind it, or None if that is unknown."""
        if self.is_unbound or datasets is None:
            return not self.is_unbound
        return any(
            self.reaches(TableName(*parts)) if len(parts := each.split(".", 2)) == 3 else self.rules_on(each)
            for each in datasets
        )

    def reaches_project(self, project: str) -> bool:
        prefix = source_dataset(project, None).removesuffix("*")
        return any(rule.datasets[0].startswith(prefix) for rule in self.rules)

    def restriction(
        self, name: TableName, types: Mapping[str, str], with_earlier: bool = False
    ) -> Restriction:
        """`types` has the table's columns, and Trino's names for their types."""
        if name.table.startswith(STAGING_PREFIX) and not self.is_unbound:
            return Restriction(gaps=[Gap("it holds the rows of a write in progress", None)])
        origins = origins_of(self._records, name, types, with_earlier)
        applying = [(rule, origin) for origin in origins for rule in self._rules_of(origin)]
        return restriction_of(str(name), types, applying, self.subject, self._records.find(name).opened)

    @property
    def digest(self) -> str:
        """Changes with what is hidden from the subject. Empty if no policy of the server's binds them."""
        content = msgspec.json.encode(
            [[(rule.digest, rule.datasets) for rule in self.rules], self.subject], order="sorted"
        )
        return digest_of(content) if self.rules else ""

    def is_current(self) -> bool:
        """Whether the tables asked about still have the origins that they had then."""
        return all(self._records.find(name) == record for name, record in self._seen.items())

    def rules_on(self, dataset: str) -> list[Rule]:
        return [rule for pattern in patterns_of(dataset) for rule in self._by_dataset.get(pattern, ())]

    def _rules_of(self, origin: Origin) -> list[Rule]:
        return [*self.rules_on(origin.dataset), *self.subject.compiled(origin.rules)]

    @cached_property
    def _by_dataset(self) -> dict[str, list[Rule]]:
        index = defaultdict(list)
        for rule in self.rules:
            for dataset in rule.datasets:
                index[dataset].append(rule)
        return index


def ancestry(settings: Settings, tables: Iterable[TableName]) -> list[str]:
    """The tables and all that they came from, which stays true when they are replaced or dropped."""
    records = Records(settings)
    return sorted({origin.dataset for name in tables for origin in origins_of(records, name, (), True)})


def is_governed(settings: Settings, name: TableName) -> bool:
    """Whether a policy may hide part of the table from someone."""
    return Sight.of_anyone(settings).reaches(name, with_earlier=True)


def is_project_governed(settings: Settings, project: str) -> bool:
    """Whether its main branch has a policy, which holds for runs of every other commit too."""
    return Sight.of_anyone(settings).reaches_project(project)
