import pytest

from tests.dialect.cases import FAMILIES
from tests.dialect.differential import compare_cases


@pytest.mark.parametrize("family", FAMILIES)
def test_expressions_give_trinos_answer(trino, embedded, family):
    differences, _ = compare_cases(trino, embedded, FAMILIES[family])
    assert not differences, "\n".join(differences)
