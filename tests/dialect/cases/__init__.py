"""Expressions to compare with Trino, by family."""

from tests.dialect.cases import aggregates, casts, collections, dates, json, logic, numbers, regex, strings
from tests.dialect.differential import with_nulls

FAMILIES = {
    module.__name__.rpartition(".")[2]: with_nulls(module.CASES)
    for module in (aggregates, casts, collections, dates, json, logic, numbers, regex, strings)
}
