"""A function runs only if it is compared with Trino here."""

from collections import defaultdict
from unittest import mock

import pytest

from airflow_nova.providers.dialect import calls, functions
from airflow_nova.providers.dialect.functions import AGGREGATES, SCALARS, WINDOW_FUNCTIONS
from airflow_nova.providers.dialect.functions.signatures import resolve
from airflow_nova.providers.dialect.special_forms import SPECIAL_FORMS
from tests.dialect.cases import FAMILIES
from tests.dialect.differential import Answer, Embedded, compare_cases


@pytest.fixture(scope="module")
def outcomes():
    """What the embedded engine makes of each case, and the overloads that it chose on the way."""
    embedded, found, chosen = Embedded(), {}, []

    def recording(name, overloads, arguments):
        match = resolve(name, overloads, arguments)
        chosen.append((name, match[0].parameters))
        return match

    with mock.patch.object(functions, "resolve", recording), mock.patch.object(calls, "resolve", recording):
        for case in (case for cases in FAMILIES.values() for case in cases):
            found[case] = embedded.run(f"SELECT {case.expression} AS v"), set(chosen)
            chosen.clear()
    return found


@pytest.mark.parametrize("family", FAMILIES)
def test_expressions_give_trinos_answer(trino, embedded, outcomes, family):
    differences = compare_cases(trino, embedded, {case: outcomes[case][0] for case in FAMILIES[family]})
    assert not differences, "\n".join(differences)


def test_every_overload_is_compared_on_values_and_on_null(outcomes):
    answered = defaultdict(list)
    for case, (outcome, overloads) in outcomes.items():
        if isinstance(outcome, Answer):
            for overload in overloads:
                answered[overload].append((case.expression, outcome.rows[0][0]))
    declared = [
        (name, overload.parameters)
        for name, overloads in (SCALARS | AGGREGATES | WINDOW_FUNCTIONS).items()
        for overload in overloads
    ]
    without_value = [key for key in declared if all(value is None for _, value in answered[key])]
    with_null = {name for (name, _), cases in answered.items() if any("NULL" in text for text, _ in cases)}
    precision_only = {"current_timestamp", "localtimestamp", "now"}
    without_null = {name for name, parameters in declared if parameters} - with_null - precision_only
    assert (without_value, without_null) == ([], set())
    assert len({name for name, _ in declared}) >= 200


@pytest.mark.parametrize("name", SPECIAL_FORMS)
def test_every_special_form_is_compared_on_null(outcomes, name):
    texts = [
        case.expression.lower() for case, (outcome, _) in outcomes.items() if isinstance(outcome, Answer)
    ]
    assert any(text.startswith(f"{name}(") and "null" in text.removeprefix(name) for text in texts)


def test_few_cases_are_refused(outcomes):
    """A refusal is never compared, so a rule that came to refuse too much would pass unseen."""
    for family, cases in FAMILIES.items():
        refused = [case for case in cases if getattr(outcomes[case][0], "is_refusal", False)]
        assert len(refused) < 0.15 * len(cases), family
