"""Policies follow the data: what a write may not do under them, and what it leaves for them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import Identity
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_condition, read_query, read_statement
from airflow_nova.runtime.lakehouse.derivations import Derivations
from airflow_nova.runtime.lakehouse.expansion import Expansion
from airflow_nova.runtime.lakehouse.leakproof import is_leakproof
from airflow_nova.runtime.lakehouse.screen import types_of
from airflow_nova.runtime.lakehouse.traces import trace, untraced


class Fetched:
    """What a task has read so far. Its code may put those rows into anything that it writes later."""

    def __init__(self) -> None:
        self.tables: set[TableName] = set()
        self.thinned: dict[TableName, list[str]] = {}


def refuse_thinned(
    identity: Identity,
    thinned: Mapping[TableName, list[str]],
    outcome: str = "the rows written would be incomplete",
) -> None:
    for name, policies in thinned.items():
        way_out = (
            f"add {identity.user} to the policy's `exempt`" if identity.is_pipeline else "ask someone exempt"
        )
        raise SqlError(
            f"access denied: the policy {policies[0]} filters or masks {name} for {identity.user}, "
            f"so {outcome}; {way_out}."
        )


class WriteGuard:
    """For one statement, whose text has been expanded. The caller holds its table's lock."""

    def __init__(
        self, lake: Lake, derivations: Derivations, identity: Identity, expansion: Expansion, fetched: Fetched
    ) -> None:
        self._lake = lake
        self._identity = identity
        self._expansion = expansion
        self._screen = expansion.screen
        self._fetched = fetched
        self._derivations = derivations

    def around(self, statement: kinds.Targeted, sql: str) -> AbstractContextManager[None]:
        name, derivations = statement.name, self._derivations
        if isinstance(statement, kinds.ChangeRows | kinds.AlterTable | kinds.RollBack):
            self._require_whole(name, with_earlier=isinstance(statement, kinds.RollBack))
        match statement:
            case kinds.CreateTable(or_replace=False) if derivations.columns_of(name):
                pass
            case kinds.CreateTable(query=None) | kinds.CreateTable(with_data=False):
                return derivations.writing(name, [], replaces=True, holds_lock=True)
            case kinds.CreateTable() | kinds.Insert() | kinds.ChangeRows():
                is_as_written = not self._expansion.has_spliced
                traced = statement if is_as_written else read_statement(sql)
                return self._writing(name, traced, replaces=isinstance(statement, kinds.CreateTable))
            case kinds.Rename(to=to):
                names = {each: to._replace(table=to.table or each.table) for each in self._tables(name)}
                for each in names:
                    self._require_whole(each, with_earlier=True)
                return derivations.renaming(names)
            case kinds.Drop():
                return derivations.dropping(self._tables(name))
            case kinds.AlterTable(change=kinds.RenameColumn(column=column, to=new_name)):
                return derivations.moving_column(name, column, new_name)
            case kinds.AlterTable(change=kinds.DropColumn(column=column)):
                return derivations.moving_column(name, column, None)
            case kinds.RollBack():
                derivations.bring_back_earlier(name)
        return nullcontext()

    def around_into(self, name: TableName, query: str, into: Into) -> AbstractContextManager[None]:
        if (into.where or into.key) and (restriction := self._screen.restriction(name)):
            # These are compared with every row of the table, hidden or not.
            table = self._lake.find_table(name)
            types = types_of(table.schema()) if table and not restriction.gaps else {}
            shown = {column: kind for column, kind in types.items() if column not in restriction.masks}
            is_blind = (
                is_leakproof(read_condition(into.where), {"": shown})
                if into.where
                else all(column.lower() in shown for column in into.key)
            )
            if not is_blind:
                self._require_whole(name)
        return self._writing(name, kinds.Query(read_query(query)), into.replaces_table)

    def _writing(
        self, name: TableName, statement: kinds.Statement, replaces: bool
    ) -> AbstractContextManager[None]:
        refuse_thinned(self._identity, self._screen.thinned | self._fetched.thinned)
        tables = self._expansion.tables | ({name} if isinstance(statement, kinds.ChangeRows) else set())
        steps = trace(statement, tables, self._derivations.columns_of) if tables else {}
        if (own := steps.get(name)) and not replaces and not own.is_untraced:
            # Looking at its own rows to choose which to add or change reveals nothing that they did not.
            steps[name] = replace(own, steers=frozenset())
            if not own.feeds:
                del steps[name]
        origins = self._derivations.inherited(steps)
        origins += self._derivations.inherited({table: untraced(table) for table in self._fetched.tables})
        return self._derivations.writing(name, origins, replaces, holds_lock=True)

    def _require_whole(self, name: TableName, with_earlier: bool = False) -> None:
        if self._screen.restriction(name, with_earlier):
            raise SqlError(
                f"access denied: a policy hides part of {name} from {self._identity.user}, "
                "who therefore may not change its rows, columns or name; ask someone exempt."
            )

    def _tables(self, name: TableName) -> Collection[TableName]:
        """The table, or those of the schema."""
        if name.table or not self._lake.has_schema(name.catalog, name.schema):
            return [name] if name.table else []
        listed = self._lake.catalog(name.catalog).list_tables((name.schema,))
        return [name._replace(table=each[-1]) for each in listed]
