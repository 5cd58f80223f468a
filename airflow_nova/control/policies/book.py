"""The store's policies: who may change them, and their way to the object that tasks read."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable

from msgspec.structs import replace
from sqlalchemy import event, select
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import Directory
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.policies import PolicyRow
from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.governance.access import Access
from airflow_nova.governance.origins import source_dataset
from airflow_nova.governance.subject import Subject, rule_of
from airflow_nova.providers.objects.policies import Mapped, Rule, is_published, read_book, write_book
from airflow_nova.resources.names import TableName
from airflow_nova.resources.policy import Policy
from airflow_nova.settings import Settings

API_SCOPE = "api"
_PROJECT = "project/"
_WILL_PUBLISH = "publishes_policies"


def bundle_scope(group: str, bundle: str, target: str, developer: str = "") -> str:
    return "/".join(filter(None, ["bundle", group, bundle, target, developer]))


def project_scope(project: str) -> str:
    return _PROJECT + project


def rows_in(session: Session, scope: str) -> dict[str, PolicyRow]:
    return {row.name: row for row in session.scalars(select(PolicyRow).filter_by(scope=scope))}


def rule_in(row: PolicyRow) -> Rule | None:
    """None if the policy is not active."""
    policy, project = Policy.model_validate(row.definition), row.scope.removeprefix(_PROJECT)
    if project == row.scope:
        name, datasets = row.name, policy.tables
    else:
        name, datasets = f"{project}/{row.name}", [source_dataset(project, policy.source)]
    if not policy.active:
        return None
    mapped = tuple(
        Mapped(source_dataset(project, source), element, column) for source, element, column in row.mapped
    )
    return replace(rule_of(name, policy, datasets, row.author_is_bound), mapped=mapped)


def require_unbound(caller: Caller, rows: Iterable[PolicyRow], to: str) -> None:
    """An attribute that lifts a mask does not count: it may be gone tomorrow, and the change would stay."""
    subject = Subject.of(caller.identity)
    for rule in filter(None, map(rule_in, rows)):
        if subject.is_bound_by(rule):
            raise ForbiddenError(
                f"the policy {rule.name} binds you, so you may not {to}; ask an administrator, "
                "or someone whom it exempts"
            )


class Book:
    def __init__(self, settings: Settings, store: Store, directory: Directory) -> None:
        self._settings = settings
        self._store = store
        self._directory = directory

    def check(self, caller: Caller, row: PolicyRow | None, policy: Policy | None) -> None:
        """Whether the caller may turn the row into the policy. None stands for no policy."""
        if row is not None:
            if not caller.sees(row.owner_group):
                raise ForbiddenError(f"the policy {row.name} belongs to another group")
            require_unbound(caller, [row], "change or remove it")
        if policy is not None:
            access = Access.current(self._settings, caller.identity)
            for pattern in policy.tables:
                access.require("manage", TableName.parse_pattern(pattern).catalog)
            self._check_roles(policy)
            if policy.active and not (policy.roles or policy.exempt or caller.is_admin):
                raise ConfigError(
                    "a policy with no `roles` or `exempt` would bind you and every pipeline, and only an "
                    "administrator could undo it; put your group under `exempt`, or name whom it binds "
                    "under `roles`"
                )

    def save(
        self, session: Session, caller: Caller, scope: str, name: str, group: str, policy: Policy
    ) -> PolicyRow:
        definition = policy.model_dump(mode="json", exclude_defaults=True, exclude={"name"})
        row = session.get(PolicyRow, (scope, name))
        if row is not None and (row.definition, row.owner_group, row.is_retired) == (
            definition,
            group,
            False,
        ):
            return row
        self.check(caller, row, policy)
        binding = Subject.of(caller.identity).compiled(read_book(self._settings).rules)
        self._publish_on_commit(session)
        row = session.merge(
            PolicyRow(
                scope=scope,
                name=name,
                owner_group=group,
                definition=definition,
                author_is_bound=any(rule.masks for rule in binding),
                is_retired=False,
                updated_by=caller.user,
            )
        )
        session.flush()
        return row

    def note_mappings(self, session: Session, row: PolicyRow, mappings: Collection[list[str]]) -> None:
        """Each is a source, an element and a column. A column stays masked when its mapping goes."""
        masks = Policy.model_validate(row.definition).masks
        masked = {column.lower() for mask in masks for column in mask.columns}
        fed = {(source, element) for source, element, _ in mappings}
        former = [each for each in row.mapped if (each[0], each[1]) not in fed]
        mapped = sorted(each for each in (*mappings, *former) if each[1] in masked)
        if mapped != row.mapped:
            row.mapped = mapped
            self._publish_on_commit(session)

    def delete(self, session: Session, caller: Caller, row: PolicyRow) -> None:
        self.check(caller, row, None)
        self._publish_on_commit(session)
        session.delete(row)

    def publish(self) -> None:
        with self._store.write() as session:
            write_book(self._settings, _rules(session))

    def reconcile(self) -> None:
        """Repairs a crash, or an outage of the objects, between a commit and its publication."""
        with self._store.read() as session:
            rules = _rules(session)
        if not is_published(self._settings, rules):
            self.publish()

    def _publish_on_commit(self, session: Session) -> None:
        if not session.info.get(_WILL_PUBLISH):
            session.info[_WILL_PUBLISH] = True
            event.listen(session, "after_commit", lambda _: self.publish())

    def _check_roles(self, policy: Policy) -> None:
        """A misspelt role would bind no one. A group that has yet to be made may be named."""
        groups = self._directory.groups() if policy.roles else set()
        spellings = {group.lower(): group for group in groups}
        for role in set(policy.roles) - groups:
            if near := difflib.get_close_matches(role.lower(), spellings, n=1, cutoff=0.85):
                raise ConfigError(f"roles: there is no group {role}; did you mean {spellings[near[0]]}?")


def _rules(session: Session) -> list[Rule]:
    rows = session.scalars(select(PolicyRow).order_by(PolicyRow.scope, PolicyRow.name))
    return list(filter(None, map(rule_in, rows)))
