"""AI Enrichment: which facts to derive, from which columns, and what identifies a record."""

from __future__ import annotations

import re
from typing import Any, get_args

from airflow_nova.errors import DataError
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.problems import validated
from airflow_nova.resources.recipe import Analysis
from airflow_nova.resources.recipe.derived import Enrichment, Fact, FactType, fact_columns
from airflow_nova.runtime.masters.bench import NAME, Bench, Built, distinct_names, one_of, some_of
from airflow_nova.runtime.masters.briefs import mentioned
from airflow_nova.runtime.recipe import inspection

_MOST_COLUMNS = 100
_MOST_FACTS = 8
_KEY_NAME = re.compile(r"(.*_)?(id|uuid|key|code|no|number)")
_FACT = {
    "question": {"type": "string", "pattern": r'^[^"\\\n]{5,300}$'},
    "type": one_of(get_args(FactType)),
    "choices": {"type": "array", "items": {"type": "string"}, "maxItems": 30},
}


def build(bench: Bench) -> Built:
    assert bench.base
    base = bench.base.model_copy(update={"analysis": None, "invalid": None, "description": ""})
    analysis = inspection.analyse_source(*bench.recipe_with(base), bench.reach)
    if not analysis.rows:
        raise DataError("the source has no record to try the facts on; load it first")
    bench.probed(f"read {analysis.rows:,} records with {len(analysis.columns)} columns")
    key, facts = _key(bench, analysis), _facts(bench, analysis)
    filled = [name for name, column in analysis.columns.items() if column.nulls < analysis.rows]
    inputs = bench.ask(
        "inputs",
        "Choose the columns that someone must read to answer the questions about a record.",
        {"columns": filled[:_MOST_COLUMNS], "questions": [fact.prompt for fact in facts.values()]},
        {"columns": some_of(filled[:_MOST_COLUMNS])},
        lambda answer: list(dict.fromkeys(answer["columns"])),
    )
    source = base.model_copy(update={"enrichment": Enrichment(key=[key], inputs=inputs, facts=facts)})
    sample = inspection.preview_enrichment(*bench.recipe_with(source), bench.reach)
    for place, column in enumerate(sample.columns):
        if column in facts and all(row[place] is None for row in sample.rows):
            raise DataError(
                f"the model found no {column} in {', '.join(inputs)} of the first {len(sample.rows)} "
                "records, so nothing was built; say in the brief which columns tell it"
            )
    bench.probed(f"derived {', '.join(facts)} for {len(sample.rows)} records")
    return Built(source, sample)


def _key(bench: Bench, analysis: Analysis) -> str:
    unique = {
        name: column.type
        for name, column in analysis.columns.items()
        if column.distinct == analysis.rows and not column.nulls
    }
    if not unique:
        raise DataError(
            "no column has a value of its own in every record; write the enrichment by hand, with a `key` of "
            "several columns"
        )
    likely = {name: kind for name, kind in unique.items() if _KEY_NAME.fullmatch(snake_case(name))} or unique
    options = dict(list(likely.items())[:_MOST_COLUMNS])
    return bench.choose("key", "Choose the column that identifies a record and does not change.", options)


def _facts(bench: Bench, analysis: Analysis) -> dict[str, Fact]:
    """Names first, and then one fact at a time: asked for a list of facts, a small model repeats itself."""

    def accept(answer: dict[str, Any]) -> list[str]:
        names = list(dict.fromkeys(map(snake_case, answer["new_columns"])))
        distinct_names((column for name in names for column in fact_columns(name)), analysis.columns)
        return names

    task = "The brief wants one or more new facts about each record. Name one new column for each fact."
    fields = {"new_columns": {"type": "array", "items": NAME, "minItems": 1, "maxItems": _MOST_FACTS}}
    return {name: _fact(bench, name) for name in bench.ask("facts", task, {}, fields, accept)}


def _fact(bench: Bench, name: str) -> Fact:
    def accept(answer: dict[str, Any]) -> Fact:
        # Choices that the brief does not list would silently narrow the fact.
        choices = list(dict.fromkeys(answer["choices"]))
        if len(choices) > 1 and mentioned(bench.brief, choices) == choices and answer["type"] != "boolean":
            return validated(Fact, {"prompt": answer["question"], "choices": choices})
        return validated(Fact, {"prompt": answer["question"], "type": answer["type"]})

    task = (
        "Define this one column: the question to ask about one record, the answer's type (varchar is text), "
        "and as `choices` the values that the brief allows, or none."
    )
    return bench.ask(f"the fact {name}", task, {"column": name}, _FACT, accept)
