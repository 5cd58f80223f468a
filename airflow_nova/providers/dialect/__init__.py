"""Trino's SQL on DuckDB: a query gives Trino's answer, or is refused by name.

`queries`, `relations`, `expressions` and `calls` walk the parsed tree once, resolving
names and types as Trino does, and write DuckDB SQL from the tables in `functions` and `casts`. Nothing is
passed through: a node, function or type without a rule is refused, and the user's own text reaches DuckDB
only as string literals, row field names and result names.
"""

from airflow_nova.providers.dialect.scope import Relation
from airflow_nova.providers.dialect.session import explain_error, prepare
from airflow_nova.providers.dialect.translate import Translation, translate

__all__ = ["Relation", "Translation", "explain_error", "prepare", "translate"]
