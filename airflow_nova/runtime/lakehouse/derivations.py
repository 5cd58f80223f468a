"""Keeps each table's origins ahead of its rows, so that there is no moment at which a policy misses them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from airflow_nova.errors import SqlError
from airflow_nova.governance.origins import merged, origins_of, through, with_column_moved
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.origins import Origin, Record, Records
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.lakehouse.screen import subject_of
from airflow_nova.settings import Settings


class Derivations:
    """Origins are kept whether or not there is a policy, as one may be added later."""

    def __init__(self, lake: Lake, settings: Settings) -> None:
        self._lake = lake
        self._records = Records(settings)
        self._columns: dict[TableName, list[str]] = {}

    def columns_of(self, name: TableName) -> list[str]:
        """Empty if there is no such table."""
        if name not in self._columns:
            table = self._lake.find_table(name) if subject_of(name) == name else None
            self._columns[name] = [field.name.lower() for field in table.schema().fields] if table else []
        return self._columns[name]

    def inherited(self, steps: Mapping[TableName, Origin]) -> list[Origin]:
        """`steps` says what a write takes from each table. Adds all that those came from."""
        return [
            through(origin, step)
            for name, step in steps.items()
            # What could not be traced may have been read from an earlier version.
            for origin in origins_of(self._records, subject_of(name), self.columns_of(name), step.is_untraced)
        ]

    @contextmanager
    def writing(
        self, name: TableName, origins: Iterable[Origin], replaces: bool, holds_lock: bool = False
    ) -> Iterator[None]:
        """Around a write of one commit. The table has its old origins and the new until that has landed."""
        new = merged(origins)

        def add(record: Record) -> Record:
            return replace(record, current=merged([*record.current, *new]))

        before = self._records.change(name, add)
        if before.current == new:
            yield
            return
        version = self._version(name)
        try:
            yield
        except SqlError:
            if holds_lock:
                self._records.change(name, lambda record: before if record == add(before) else record)
            raise
        settled = add(before)
        if (replaces or version is None) and self._version(name) != version:
            earlier = () if version is None else merged([*before.earlier, *before.current])
            settled = replace(before, current=new, earlier=earlier)
        # Without the table's lock, another writer may have come between.
        self._records.change(name, lambda record: settled if record == add(before) else add(record))

    def mirror(self, name: TableName, of: TableName) -> None:
        """The table holds the other's rows, under the same column names, and falls under its policies."""
        self._records.change(name, lambda record: replace(record, mirrors=(of.catalog, of.schema, of.table)))

    @contextmanager
    def renaming(self, names: Mapping[TableName, TableName]) -> Iterator[None]:
        """A table, and what came from it, fall under the policies of both its names."""
        moves = {old: new for old, new in names.items() if self.columns_of(old) and not self.columns_of(new)}
        for old, new in moves.items():
            # Time travel reads the columns that it once had, too.
            schemas = table.metadata.schemas if (table := self._lake.find_table(old)) else []
            columns = {field.name.lower() for schema in schemas for field in schema.fields}
            kept, now = self._records.find(old), origins_of(self._records, old, columns)
            moved = replace(kept, table=(new.catalog, new.schema, new.table), current=now)
            self._records.put(moved)
        renamed = {str(old): str(new) for old, new in moves.items()}

        def with_aliases(origins: tuple[Origin, ...]) -> tuple[Origin, ...]:
            aliases = (
                replace(each, dataset=renamed[each.dataset]) for each in origins if each.dataset in renamed
            )
            return merged([*origins, *aliases])

        yield
        for old in moves:
            self._records.remove(old)
        for record in list(self._records.all()):
            self._records.change(
                TableName(*record.table),
                lambda each: replace(
                    each, current=with_aliases(each.current), earlier=with_aliases(each.earlier)
                ),
            )

    @contextmanager
    def moving_column(self, name: TableName, column: str, to: str | None) -> Iterator[None]:
        """Around the renaming of a column or, with no `to`, its dropping."""

        def move(record: Record) -> Record:
            own = [Origin(str(name), {column: frozenset([column])})] if to else []
            current, earlier = (
                tuple(with_column_moved(origin, column, to) for origin in merged(origins))
                for origins in ([*record.current, *own], record.earlier)
            )
            return replace(record, current=current, earlier=earlier)

        columns = self.columns_of(name)
        before = self._records.change(
            name, move if column in columns and to not in columns else lambda same: same
        )
        try:
            yield
        except SqlError:
            self._records.put(before)
            raise

    def bring_back_earlier(self, name: TableName) -> None:
        """Before a rollback."""
        self._records.change(name, lambda each: replace(each, current=merged([*each.current, *each.earlier])))

    @contextmanager
    def dropping(self, names: Iterable[TableName]) -> Iterator[None]:
        """What came from the tables keeps their names among its origins."""
        yield
        for name in names:
            if self._lake.find_table(name) is None:
                self._records.remove(name)

    def _version(self, name: TableName) -> tuple[object, int | None] | None:
        table = self._lake.find_table(name)
        return (table.metadata.table_uuid, table.metadata.current_snapshot_id) if table else None
