"""The steps that every master shares. The server calls `build` in one of its workers."""

from __future__ import annotations

from itertools import chain, count
from pkgutil import resolve_name
from typing import NamedTuple

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.providers.extras import needs_extra
from airflow_nova.resources.masters import Blueprint, Step
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.masters.bench import NAME, PREVIEW_ROWS, Bench, Built
from airflow_nova.runtime.masters.catalogue import MASTERS
from airflow_nova.runtime.recipe.inspection import Sample

_LONGEST_CELL = 500


class Verified(NamedTuple):
    blueprint: Blueprint
    sample: Sample
    steps: list[Step]


def build(master: str, bench: Bench) -> Verified:
    if bench.without_secrets(bench.brief) != bench.brief:
        raise ConfigError("the brief holds a secret of the connection, and would be stored; take it out")
    try:
        with needs_extra(MASTERS[master].extra, master):
            steps = resolve_name(f"{__package__}.{master}:build")
        built: Built = steps(bench)
    except NovaError as error:
        error.args = (bench.without_secrets(str(error)),)
        raise
    if not built.sample.rows:
        raise DataError("the trial read gave no row, so nothing was built; check the brief")
    written = built.source.model_dump(mode="json", include={"origin"}, exclude_defaults=True)
    if not bench.base and bench.without_secrets(written) != written:
        raise DataError(
            "the source would hold the connection's secret, so nothing was built; write it by hand"
        )
    source = built.source.model_copy(update={"built_by": master, "brief": bench.brief})
    rows = [list(map(_shortened, row)) for row in bench.without_secrets(built.sample.rows[:PREVIEW_ROWS])]
    blueprint = Blueprint(name=_name(bench), source=source, connection=built.connection)
    return Verified(blueprint, Sample(bench.without_secrets(built.sample.columns), rows), bench.steps)


def _name(bench: Bench) -> str:
    task = "Name the table that holds the data which the brief asks for, in one or two words."
    name = bench.ask("name", task, {}, {"table_name": NAME}, lambda answer: snake_case(answer["table_name"]))
    numbered = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(each for each in numbered if each not in bench.recipe.sources)


def _shortened(cell: object) -> object:
    return f"{cell[:_LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell
