"""Mappings proposed without a model, from how alike the names are and how well the values fit."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.governance.rules.conversion import Notations, as_text, convert, stripped
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.recipe import Analysis, Element, Mapping, Recipe

_LEAST_CONFIDENCE = 0.4
_SAME_WORDS = {
    word: words[0]
    for words in map(
        str.split,
        (
            "id no nr num number key code ref",
            "customer cust client",
            "email mail",
            "phone tel telephone mobile cell",
            "postcode zip zipcode postal",
            "first firstname given forename",
            "last lastname surname family",
            "birth dob birthday birthdate born",
            "date dt day on",
            "amount amt total",
            "quantity qty",
            "address addr street",
            "description desc",
            "company organisation organization org firm",
            "city town",
            "country nation ctry",
            "url website web homepage",
        ),
    )
    for word in words
}
# Alone, they say little: a `customer_id` is no `order_id`.
_WEAK_WORDS = frozenset(["id", "date", "name", "of", "the", "e", "at", "is"])


class _Name(NamedTuple):
    letters: str
    words: frozenset[str]
    triples: frozenset[str]

    @classmethod
    def of(cls, text: str) -> _Name:
        words = re.findall(r"\d+|[^\d_]+", snake_case(text))
        letters = "".join(words)
        triples = frozenset(letters[start : start + 3] for start in range(len(letters) - 2))
        return cls(letters, frozenset(_SAME_WORDS.get(word, word) for word in words), triples)

    def likeness(self, other: _Name) -> float:
        if self.letters == other.letters:
            return 1
        by_word = _weight(self.words & other.words) / (_weight(self.words | other.words) or 1)
        by_letter = len(self.triples & other.triples) / (len(self.triples | other.triples) or 1)
        return 0.9 * max(by_word, by_letter) ** 0.7


def _weight(words: frozenset[str]) -> float:
    return len(words) - 0.7 * len(words & _WEAK_WORDS)


def proposed_by_likeness(
    recipe: Recipe,
    analysis: Analysis,
    elements: dict[str, Element],
    sample: pa.RecordBatch,
    notations: Notations,
) -> dict[str, Mapping]:
    values = _Values(recipe, sample, notations)
    columns, names = ({name: _Name.of(name) for name in each} for each in (analysis.columns, elements))
    # Equal names are settled first, so that a wide source is not compared pair by pair.
    by_letters = {name.letters: element for element, name in names.items()}
    pairs = [
        (column, by_letters[name.letters]) for column, name in columns.items() if name.letters in by_letters
    ]
    free = sorted(names.keys() - {element for _, element in pairs})
    pairs += [
        (c, element) for c, name in columns.items() if name.letters not in by_letters for element in free
    ]

    lists = {name: {rule.allowed for _, rule in recipe.rules_of(name) if rule.allowed} for name in elements}
    scored = []
    for column, element in pairs:
        look, found = analysis.columns[column].looks_like, elements[element]
        evidence = {"the names are alike": columns[column].likeness(names[element])}
        if look in ("email", "phone", "url") and (look in names[element].words or look in found.rules):
            evidence[f"the values look like {look}s"] = 0.7
        for allowed in lists[element]:
            evidence[f"values are in the list {allowed}"] = 0.75 * values.listed(column, allowed)
        doubt = 1.0
        for weight in evidence.values():
            doubt *= 1 - weight
        if 1 - doubt >= _LEAST_CONFIDENCE:
            fit = values.fitting(column, found.type)
            notes = [text for text, weight in evidence.items() if weight > 0.3]
            notes += [f"{1 - fit:.0%} of the sampled values are not yet of the type {found.type}"] * (fit < 1)
            scored.append((round((1 - doubt) * (0.45 + 0.55 * fit), 2), column, element, "; ".join(notes)))

    proposals: dict[str, Mapping] = {}
    taken: set[str] = set()
    for confidence, column, element, note in sorted(scored, key=lambda entry: -entry[0]):
        if confidence >= _LEAST_CONFIDENCE and column not in proposals and element not in taken:
            proposals[column] = Mapping(element=element, confidence=confidence, notes=note)
            taken.add(element)
    return {column: proposals[column] for column in analysis.columns if column in proposals}


class _Values:
    """Each answer is a share of a column's sampled values."""

    def __init__(self, recipe: Recipe, sample: pa.RecordBatch, notations: Notations) -> None:
        self._notations = notations
        self._columns = {
            n: stripped(c).drop_null() for n, c in zip(sample.schema.names, sample.columns, strict=True)
        }
        self._lists = {
            name: {text.lower() for text, _ in each.spellings} for name, each in recipe.lists.items()
        }
        self.fitting, self.listed = cache(self._fitting), cache(self._listed)

    def _fitting(self, column: str, kind: str) -> float:
        if not len(values := self._columns.get(column, ())):
            return 1
        try:
            converted, ambiguous = convert(values, arrow_type(kind), self._notations)
        except ConfigError:
            return 0
        return float(1 - (converted.null_count - ambiguous.sum()) / len(values))

    def _listed(self, column: str, allowed: str) -> float:
        if not len(values := self._columns.get(column, ())) or not self.fitting(column, "varchar"):
            return 0
        return sum(text.lower() in self._lists[allowed] for text in as_text(values).to_pylist()) / len(values)
