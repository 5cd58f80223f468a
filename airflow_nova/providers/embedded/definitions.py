"""Statements that change what schemas and tables there are, or a table's definition, and write no rows."""

from __future__ import annotations

from pyiceberg.exceptions import NamespaceNotEmptyError, ResolveError, ValidationError
from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import Table
from pyiceberg.table.update.schema import UpdateSchema
from pyiceberg.types import NestedField

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded.coercion import target_fields
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.lookups import (
    require_schema,
    require_snapshot,
    require_table,
    table_names,
)
from airflow_nova.providers.iceberg import Lake, alterations
from airflow_nova.providers.iceberg.new_tables import check_new_name
from airflow_nova.providers.iceberg.partitioning import partition_spec, spec_updates
from airflow_nova.providers.iceberg.schemas import widens
from airflow_nova.providers.iceberg.type_names import iceberg_type, trino_type
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds


def change_schema(execution: Execution, statement: kinds.CreateSchema | kinds.Drop | kinds.Rename) -> None:
    lake, name = execution.lake, statement.name
    if isinstance(statement, kinds.CreateSchema):
        if not lake.create_schema(name.catalog, name.schema) and not statement.if_not_exists:
            raise SqlError(f"Schema {name.catalog}.{name.schema} already exists; add IF NOT EXISTS.")
        return
    if not lake.has_schema(name.catalog, name.schema):
        if statement.if_exists:
            return
        raise SqlError(f"Schema {name.catalog}.{name.schema} does not exist.")
    if isinstance(statement, kinds.Rename) and not lake.create_schema(name.catalog, statement.to.schema):
        raise SqlError(f"Schema {name.catalog}.{statement.to.schema} already exists; choose another name.")
    if isinstance(statement, kinds.Rename) or statement.cascade:
        for each in (name._replace(table=table) for table in table_names(lake, name)):
            with execution.table_lock(each):
                if isinstance(statement, kinds.Rename):
                    lake.catalog(name.catalog).rename_table(each[1:], (statement.to.schema, each.table))
                elif table := lake.find_table(each):
                    alterations.drop(table)
    try:
        lake.catalog(name.catalog).drop_namespace((name.schema,))
    except NamespaceNotEmptyError:
        raise SqlError(
            f"Schema {name.catalog}.{name.schema} is not empty; drop its tables first, or add CASCADE."
        ) from None


def change_table(
    lake: Lake, statement: kinds.Drop | kinds.Rename | kinds.Comment | kinds.AlterTable | kinds.RollBack
) -> None:
    name = statement.name
    may_be_missing = not isinstance(statement, kinds.Comment | kinds.RollBack) and statement.if_exists
    if may_be_missing and lake.find_table(name) is None:
        return
    table = require_table(lake, name)
    match statement:
        case kinds.Drop():
            alterations.drop(table)
        case kinds.Rename(to=to):
            require_schema(lake, to)
            check_new_name(to.table, "table")
            if lake.find_table(to):
                raise SqlError(f"Table {to} already exists; choose another name.")
            table.catalog.rename_table(name[1:], to[1:])
        case kinds.Comment(column=str(column)):
            _field(name, table.schema(), column)
            alterations.comment_on_column(table, column, statement.text)
        case kinds.Comment():
            alterations.commit_updates(table, alterations.comment_updates(table.metadata, statement.text))
        case kinds.RollBack():
            alterations.roll_back(name, table, require_snapshot(name, table, statement.snapshot_id))
        case kinds.AlterTable(change=kinds.SetProperties(properties=properties)):
            if "partitioning" in properties:
                spec = partition_spec(name, properties["partitioning"], table.schema(), table.metadata)
                alterations.commit_updates(table, spec_updates(name, table.metadata, spec))
        case kinds.AlterTable():
            try:
                with table.update_schema() as change:
                    _change_column(name, table, statement, change)
            except (ValueError, ValidationError, ResolveError) as error:
                raise SqlError(f"{name}: {error}") from None


def _change_column(name: TableName, table: Table, statement: kinds.AlterTable, change: UpdateSchema) -> None:
    schema = table.schema()
    names = {field.name.lower() for field in schema.fields}
    match statement.change:
        case (
            kinds.DropColumn(column=old, if_exists=True) | kinds.RenameColumn(column=old, if_exists=True)
        ) if old not in names:
            pass
        case kinds.AddColumn(column=column, if_not_exists=True) if column.name in names:
            pass
        case kinds.AddColumn(column=kinds.ColumnDefinition(name=taken)) | kinds.RenameColumn(to=taken) if (
            taken in names
        ):
            raise SqlError(f"{name} already has a column {taken}.")
        case kinds.AddColumn(column=column) if column.not_null:
            raise SqlError(
                f"{name}: a new column cannot be NOT NULL, as the rows so far have no value for it."
            )
        case kinds.AddColumn(column=column):
            change.add_column((column.name,), iceberg_type(column.type), column.comment)
        case kinds.DropColumn(column=dropped):
            field = _field(name, schema, dropped)
            _check_droppable(name, table, field)
            change.delete_column(field.name)
        case kinds.RenameColumn(column=old, to=new):
            change.rename_column(_field(name, schema, old).name, new)
        case kinds.SetColumnType(column=changed, type=declared):
            field, kind = _field(name, schema, changed), iceberg_type(declared)
            if widens(field.field_type, kind):
                change.update_column(field.name, kind)
            elif trino_type(kind) != trino_type(field.field_type):
                raise SqlError(
                    f"{name}, column {changed}: {trino_type(field.field_type)} cannot become "
                    f"{trino_type(kind)}; a type can only widen, so use CREATE OR REPLACE TABLE with a CAST."
                )


def _check_droppable(name: TableName, table: Table, field: NestedField) -> None:
    if len(table.schema().fields) == 1:
        raise SqlError(f"{field.name} is the only column of {name}; use DROP TABLE.")
    ids = index_by_id(Schema(field))
    if any(each.source_id in ids for spec in table.specs().values() for each in spec.fields):
        raise SqlError(f"{name} is or was partitioned by {field.name}, so that column cannot be dropped.")


def _field(name: TableName, schema: Schema, column: str) -> NestedField:
    return target_fields(name, [column], schema)[0]
