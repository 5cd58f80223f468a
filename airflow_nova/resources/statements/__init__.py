"""The statements that Nova runs on either engine, as typed values. Any other is refused by name."""

from airflow_nova.resources.statements.names import table_name, tables_in
from airflow_nova.resources.statements.reader import read_condition, read_query, read_statement

__all__ = ["read_condition", "read_query", "read_statement", "table_name", "tables_in"]
