"""For administrators: what policies come to for a user, and the opening of closed tables."""

from __future__ import annotations

from dataclasses import dataclass

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import Gateway
from airflow_nova.control.directory import Directory, find_account
from airflow_nova.control.policies.views import CompiledPolicy, Opening, Preview, TableSight
from airflow_nova.control.subjects import Subjects
from airflow_nova.governance.expressions import written
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects.policies import Rule
from airflow_nova.resources.names import TableName
from airflow_nova.resources.policy_expression import read_expression
from airflow_nova.runtime.catalog_policies import set_opened, table_restriction


@dataclass
class GovernedTables:
    gateway: Gateway
    audit: Audit
    directory: Directory
    subjects: Subjects

    def preview(self, caller: Caller, user: str, table: str | None) -> Preview:
        caller.require_admin("preview policies")
        account = find_account(self.directory, user)
        subject = self.subjects.of(
            Caller(
                account.sub,
                account.name,
                account.display_name,
                account.groups,
                account.is_admin,
                account.email,
            )
        )
        return Preview(
            user=account.name,
            is_admin=account.is_admin,
            attributes=dict(subject.attributes),
            policies=[_compiled(rule, subject) for rule in Sight.of(self.gateway.settings, subject).rules],
            table=None if table is None else self._table_sight(self._named(caller, table), subject),
        )

    def open(self, caller: Caller, table: str) -> Opening:
        """What could be traced stays filtered and masked."""
        with self.audit.attempt(caller, "table.open", table):
            caller.require_admin("open tables")
            name = self._named(caller, table)
            gaps = self.gateway.call(set_opened, self.gateway.settings, name, True)
        accepted, others = (
            list(dict.fromkeys(gap.reason for gap in gaps if bool(gap.token) == can_open))
            for can_open in (True, False)
        )
        return Opening(table=str(name), accepted=accepted, still_closed_because=others)

    def close(self, caller: Caller, table: str) -> None:
        with self.audit.attempt(caller, "table.close", table):
            caller.require_admin("close tables")
            self.gateway.call(set_opened, self.gateway.settings, self._named(caller, table), False)

    def _named(self, caller: Caller, table: str) -> TableName:
        self.gateway.enter(caller, *(name := TableName.parse(table)))
        return name

    def _table_sight(self, name: TableName, subject: Subject) -> TableSight:
        restriction = self.gateway.call(table_restriction, self.gateway.settings, name, subject)
        return TableSight(
            table=str(name),
            policies=restriction.policies,
            row_filters=restriction.filters,
            masks={column: sql or "NULL" for column, sql in restriction.masks.items()},
            closed_because=list(dict.fromkeys(gap.reason for gap in restriction.gaps)),
        )


def _compiled(rule: Rule, subject: Subject) -> CompiledPolicy:
    def sql(text: str, masked: str = "") -> str | None:
        template = read_expression(text)
        return written(template, subject, {name: name for name in template.names("column")}, {}, masked)

    return CompiledPolicy(
        name=rule.name,
        datasets=list(rule.datasets),
        row_filter=rule.row_filter and (sql(rule.row_filter) or "false"),
        masks={
            column: (mask.expression and sql(mask.expression, column)) or "NULL"
            for mask in rule.masks
            for column in mask.columns
        },
    )
