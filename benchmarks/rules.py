"""Rows through 20 SQL and list rules, against a row-at-a-time Python loop; then 500 rules on 2,000 columns.

Both sides take Arrow batches and give the clean rows and the rejected ones as Arrow, which must be equal.
"""

import re
import time
from contextlib import ExitStack
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.governance.rules.conversion import Notations
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.resources.names import TableName
from airflow_nova.resources.recipe import Recipe
from airflow_nova.resources.recipe.graph import graph_of
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.run import Run
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.local_port import LocalPort
from airflow_nova.runtime.recipe import run_recipe
from airflow_nova.runtime.recipe.flow import evened
from airflow_nova.runtime.recipe.reach import Reach
from airflow_nova.runtime.recipe.sources import SourceRows
from airflow_nova.runtime.recipe.wiring import Wiring
from airflow_nova.settings import Settings
from benchmarks.measure import scratch
from benchmarks.table import record

ROUNDS = 2
LISTS = {"countries": ["DE", "FR", "NL", "ES", "IT", "PL"], "states": ["new", "active", "paused", "closed"]}
COUNTRIES, STATES = map(frozenset, LISTS.values())
EMAIL, PHONE, POSTCODE = r"^[^@ ]+@[^@ ]+\.[a-z]+$", r"^\+?[0-9]{6,15}$", "^[0-9]{5}$"
IS_EMAIL, IS_PHONE, IS_POSTCODE = (re.compile(pattern).search for pattern in (EMAIL, PHONE, POSTCODE))
FIRST_DAY = date(2000, 1, 1)

# Each rule, and the same in Python.
RULES = {
    "present": ({"valid": "value IS NOT NULL", "nulls": True}, lambda v: (v is not None, v, "")),
    "positive": ({"valid": "value > 0"}, lambda v: (int(v) > 0, v, "")),
    "short": ({"valid": "length(value) <= 40"}, lambda v: (len(v) <= 40, v, "")),
    "one_space": ({"value": "replace(value, '  ', ' ')"}, lambda v: (True, v.replace("  ", " "), "")),
    "lower": ({"value": "lower(value)"}, lambda v: (True, v.lower(), "")),
    "is_email": ({"valid": f"regexp_like(value, '{EMAIL}')"}, lambda v: (IS_EMAIL(v), v, "")),
    "no_dashes": ({"value": "replace(value, '-', '')"}, lambda v: (True, v.replace("-", ""), "")),
    "is_phone": ({"valid": f"regexp_like(value, '{PHONE}')"}, lambda v: (IS_PHONE(v), v, "")),
    "upper": ({"value": "upper(value)"}, lambda v: (True, v.upper(), "")),
    "known_country": ({"list": "countries"}, lambda v: (v in COUNTRIES, v, "")),
    "padded": ({"value": "lpad(value, 5, '0')"}, lambda v: (True, v.rjust(5, "0")[:5], "")),
    "is_postcode": ({"valid": f"regexp_like(value, '{POSTCODE}')"}, lambda v: (IS_POSTCODE(v), v, "")),
    "known_state": ({"list": "states"}, lambda v: (v in STATES, v, "")),
    "no_placeholder": ({"value": "nullif(value, 'n/a')"}, lambda v: (True, None if v == "n/a" else v, "")),
    "adult": ({"valid": "value BETWEEN 18 AND 120"}, lambda v: (18 <= int(v) <= 120, v, "")),
    "no_currency": ({"value": "replace(value, '$', '')"}, lambda v: (True, v.replace("$", ""), "")),
    "not_negative": ({"valid": "value >= 0"}, lambda v: (Decimal(v) >= 0, v, "")),
    "recent": (
        {"valid": "value >= DATE '2000-01-01'"},
        lambda v: (date.fromisoformat(v) >= FIRST_DAY, v, ""),
    ),
    "not_future": ({"valid": "year(value) < 2030"}, lambda v: (date.fromisoformat(v).year < 2030, v, "")),
    "no_tests": ({"valid": "value NOT LIKE 'test%'"}, lambda v: (not v.startswith("test"), v, "")),
}
ELEMENTS = {
    "id": ("bigint", int, ["present", "positive"]),
    "name": ("varchar", str, ["one_space", "short"]),
    "email": ("varchar", str, ["lower", "is_email", "no_tests"]),
    "phone": ("varchar", str, ["no_dashes", "is_phone"]),
    "country": ("varchar", str, ["upper", "known_country"]),
    "postcode": ("varchar", str, ["padded", "is_postcode"]),
    "state": ("varchar", str, ["known_state"]),
    "age": ("integer", int, ["no_placeholder", "adult"]),
    "balance": ("decimal(12,2)", Decimal, ["no_currency", "not_negative"]),
    "joined": ("date", date.fromisoformat, ["recent", "not_future"]),
}


def customers(rows):
    """All text. Ids, names, addresses, phones and balances hardly repeat. 6% of the rows are invalid."""
    random = np.random.default_rng(7)

    def numbers(low, high):
        return pa.array(random.integers(low, high, rows)).cast(pa.string())

    def some(*choices):
        return pa.array(choices).take(random.integers(0, len(choices), rows))

    def joined(*parts):
        return pc.binary_join_element_wise(*parts, "")

    ids = pa.arange(1, rows + 1).cast(pa.string())
    columns = {
        "id": ids,
        "name": joined(some("First ", " First  ", "Second "), "Name", numbers(0, 10**6)),
        "email": joined(some("User", "user."), ids, "@Example.com"),
        "phone": joined("+49-30-", numbers(10**6, 10**7)),
        "country": some(*LISTS["countries"], "de", " fr"),
        "postcode": numbers(1000, 99999),
        "state": some(*LISTS["states"], ""),
        "age": some(*map(str, range(18, 90)), "n/a"),
        "balance": joined(some("", "$"), numbers(0, 10**5), ".", numbers(10, 99)),
        "joined": pa.array(random.integers(11000, 20000, rows, np.int32)).cast(pa.date32()).cast(pa.string()),
    }
    return pa.table(
        {n: pc.if_else(random.random(rows) < 0.007, "?", values) for n, values in columns.items()}
    )


def recipe_for(elements, rules):
    source = {"from": {"files": "rows.parquet", "decimalMark": "."}}
    return Recipe.model_validate(
        {
            "sources": {"rows": source},
            "elements": elements,
            "mappings": {"rows": {name: name for name in elements}},
            "rules": rules,
            "lists": LISTS,
            "targets": {"clean": {"to": {"schema": "bench"}, "table": "clean"}},
        }
    )


def row_at_a_time(table, schema):
    chains = [
        (name, convert, [(rule, RULES[rule][1]) for rule in rules])
        for name, (_, convert, rules) in ELEMENTS.items()
    ]
    clean, invalid = [], []
    for batch in table.to_batches(2**16):
        kept, rejected = [], []
        for row in batch.to_pylist():
            record = {}
            try:
                for name, convert, chain in chains:
                    value = (row[name] or "").strip() or None
                    for rule, function in chain:
                        if value is not None or rule == "present":
                            valid, value, message = function(value)
                            if not valid:
                                raise ValueError(message)
                    record[name] = None if value is None else convert(value)
                kept.append(record)
            except (ValueError, ArithmeticError):
                rejected.append(row | {"_nova_element": name})
        clean.append(pa.Table.from_pylist(kept, schema))
        invalid.append(
            pa.Table.from_pylist(rejected, table.schema.append(pa.field("_nova_element", pa.string())))
        )
    return pa.concat_tables(clean), pa.concat_tables(invalid)


def nova(table, recipe, settings):
    """The processing rules' node alone, with all its compiling."""
    rows = SourceRows(table.schema, lambda: evened(table.to_batches()), Notations(marks=(".",)))
    with ExitStack() as cleanup:
        wiring = Wiring(recipe, graph_of(recipe), Reach(settings, MACHINE_OWNER), cleanup, lambda _: rows)
        clean = pa.Table.from_batches(wiring.flow("processed").batches()).select(table.column_names)
        spool = wiring.invalid_set("rows").rows
        return clean, pa.Table.from_batches(spool.batches(), spool.schema).select(
            [*table.column_names, "_nova_element"]
        )


def whole_task(table, recipe, settings):
    """From a Parquet file into Iceberg."""
    path = settings.home / "rows.parquet"
    pq.write_table(table, path)
    port = LocalPort(FolderObjects(settings.objects_dir), "bench", None, None, lambda *_: None)
    context = TaskContext(
        settings, Run("bench", datetime.now(UTC)), port, {path.name: path}, "bench", MACHINE_OWNER
    )
    result, times = timed(run_recipe, RecipeTask(project="bench", recipe=recipe), context, rounds=1)
    if result.error:
        raise SystemExit(result.error)
    return Lake(settings).find_table(TableName("warehouse", "bench", "clean")).scan().to_arrow(), times


def timed(action, *arguments, rounds=ROUNDS):
    """The answer, and the seconds of each round."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        answer = action(*arguments)
        times.append(time.perf_counter() - started)
    return answer, times


def require_equal(ours, expected, what):
    if not ours.cast(expected.schema).equals(expected):
        raise SystemExit(f"{what} are not those of the Python loop")


def narrow(rows, settings):
    table = customers(rows)
    elements = {name: {"type": kind, "rules": rules} for name, (kind, _, rules) in ELEMENTS.items()}
    recipe = recipe_for(elements, {name: rule for name, (rule, _) in RULES.items()})
    (clean, invalid), ours = timed(nova, table, recipe, settings)
    (expected, expected_invalid), loop = timed(row_at_a_time, table, clean.schema)
    written, task = whole_task(table, recipe, settings)
    require_equal(clean, expected, "the clean rows")
    require_equal(invalid, expected_invalid, "the rejected rows")
    require_equal(written.sort_by("id"), expected, "the table's rows")
    record("20 SQL and list rules", "the rules' step", f"{rows:,} rows", ours, {"Python loop": loop})
    record("The same, from Parquet into Iceberg", "a task", f"{rows:,} rows", task)


def wide(rows, settings):
    rules = {f"r{n}": {"valid": f"value <> '{n}'", "value": f"value || '-{n}'"} for n in range(500)}
    elements = {f"c{n}": {"rules": [f"r{n % 500}"]} for n in range(2000)}
    numbers = np.random.default_rng(7).integers(0, 10**5, (len(elements), rows))
    table = pa.table(
        {name: pa.array(each).cast(pa.string()) for name, each in zip(elements, numbers, strict=True)}
    )
    written, times = whole_task(table, recipe_for(elements, rules), settings)
    kept = table.filter((numbers != np.arange(len(elements))[:, None] % 500).all(axis=0))
    expected = {
        name: pc.binary_join_element_wise(kept[name], str(n % 500), "-") for n, name in enumerate(elements)
    }
    require_equal(written, pa.table(expected), "the wide rows")
    record("500 rules on 2,000 columns, into Iceberg", "a task", f"{rows:,} rows", times)


def run(options):
    for case, rows in ((narrow, 1_000_000), (wide, 10_000)):
        for scale in options.scales:
            with scratch() as home:
                case(round(rows * scale), Settings(home))
