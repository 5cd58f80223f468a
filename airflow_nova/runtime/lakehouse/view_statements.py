"""The statements that Nova answers itself, because no engine knows its views or its grants."""

from __future__ import annotations

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import Access
from airflow_nova.providers.engine import Answer, Column, Engine, no_rows, text_rows
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.listings import listing
from airflow_nova.providers.objects.views import View, Views, can_be_stored
from airflow_nova.resources.names import TableName, quote_text
from airflow_nova.resources.statements import kinds, read_statement
from airflow_nova.runtime.lakehouse.expansion import Expansion
from airflow_nova.runtime.lakehouse.screen import Screen


class ViewStatements:
    def __init__(self, access: Access, views: Views, lake: Lake, engine: Engine, screen: Screen) -> None:
        self._access = access
        self._screen = screen
        self._views = views
        self._lake = lake
        self._engine = engine

    def answer(self, statement: kinds.Statement) -> Answer | None:
        """None if the statement is the engine's to run."""
        match statement:
            case kinds.ShowCatalogs(like=like):
                return listing("Catalog", (catalog.name for catalog in self._access.browsable()), like)
            case kinds.ShowTables(name=name, like=like) if views := self._views.names(
                name.catalog, name.schema
            ):
                tables = self._lake.catalog(name.catalog).list_tables((name.schema,))
                return listing("Table", [*views, *(table[-1] for table in tables)], like)
            case kinds.CreateView():
                return self._create(statement)
            case kinds.Drop(kind="view", name=name, if_exists=True) if not self._views.find(name):
                return no_rows()
            case kinds.Drop(kind="view", name=name):
                self._require(name)
                self._views.remove(name)
                return no_rows()
            case kinds.Rename(kind="view", name=name, to=to):
                self._save(to, self._require(name), may_replace=False)
                self._views.remove(name)
                return no_rows()
            case kinds.Comment(kind="view", name=name, text=text):
                self._views.save(name, self._require(name).model_copy(update={"comment": text}))
                return no_rows()
            case kinds.ShowCreate(kind="view", name=name):
                view = self._require(name)
                comment = f" COMMENT {quote_text(view.comment)}" if view.comment else ""
                return text_rows(["Create View"], [[f"CREATE VIEW {name.sql}{comment} AS\n{view.sql}"]])
            case kinds.Describe(name=name) if view_found := self._views.find(name):
                rows = [
                    [column.name, column.type, "", ""] for column in self._columns(name, view_found.query)
                ]
                return text_rows(["Column", "Type", "Extra", "Comment"], rows)
            case kinds.Drop(kind="schema") | kinds.Rename(kind="schema"):
                self._clear_schema(statement)
            case kinds.Targeted():
                self.refuse_view(statement.name)
                self.refuse_view(statement.to if isinstance(statement, kinds.Rename) else statement.name)
        return None

    def refuse_view(self, name: TableName) -> None:
        if self._views.find(name):
            raise SqlError(f"{name} is a view, not a table; use another name, or DROP VIEW first.")

    def _require(self, name: TableName) -> View:
        if (view := self._views.find(name)) is None:
            raise SqlError(f"View {name} does not exist.")
        return view

    def _create(self, statement: kinds.CreateView) -> Answer:
        names = [column.name for column in self._columns(statement.name, statement.sql)]
        if len(set(names)) < len(names) or any(
            name.startswith("_col") and name[4:].isdigit() for name in names
        ):
            raise SqlError(f"Each column of the view {statement.name} needs a name of its own; add aliases.")
        self._save(
            statement.name,
            View(sql=statement.sql, columns=names, comment=statement.comment),
            statement.or_replace,
        )
        return no_rows()

    def _save(self, name: TableName, view: View, may_replace: bool) -> None:
        if not can_be_stored(name):
            raise SqlError(f"The name {name} is too long for a view; shorten it.")
        if not self._lake.has_schema(name.catalog, name.schema):
            raise SqlError(f"Schema {name.catalog}.{name.schema} does not exist; create it first.")
        with self._lake.table_lock(name):
            if self._lake.find_table(name) or (self._views.find(name) and not may_replace):
                raise SqlError(f"{name} already exists.")
            self._views.save(name, view)

    def _columns(self, name: TableName, sql: str) -> list[Column]:
        query = Expansion(self._access, self._views, self._screen).expand(sql, read_statement(sql), (name,))
        with self._engine.execute(f"(\n{query}\n) LIMIT 0") as answer:
            return answer.columns

    def _clear_schema(self, statement: kinds.Drop | kinds.Rename) -> None:
        schema = statement.name
        for view in self._views.names(schema.catalog, schema.schema):
            if not (isinstance(statement, kinds.Drop) and statement.cascade):
                raise SqlError(
                    f"Schema {schema.catalog}.{schema.schema} holds the view {view}; drop that first."
                )
            self._views.remove(schema._replace(table=view))
