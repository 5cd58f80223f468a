import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.control.claims import Claims, claimed_groups
from airflow_nova.control.directory import AIRFLOW_ROLES, USER_NAME
from airflow_nova.settings import Settings

SETTINGS = Settings(None)
BASE = {"iss": "https://id.example.com", "sub": "1", "iat": 1}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from(sorted(AIRFLOW_ROLES)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    ("claims", "name", "groups"),
    [
        ({"groups": ["a", "/b", "/c/d", 1]}, "groups", {"a", "b", "c/d"}),
        ({"groups": "a,b"}, "groups", {"a", "b"}),
        ({"realm_access": {"roles": ["a"]}}, "realm_access.roles", {"a"}),
        ({"https://example.com/groups": ["a"]}, "https://example.com/groups", {"a"}),
        ({"realm_access": ["a"]}, "realm_access.roles", set()),
    ],
)
def test_groups_as_providers_write_them(claims, name, groups):
    assert claimed_groups(claims, name) == groups


@given(
    st.dictionaries(
        st.sampled_from(["groups", "name", "email", "preferred_username", "_claim_names"]), VALUES
    )
)
def test_no_claims_make_an_administrator_or_an_unusable_name(more):
    claims = Claims.read(BASE | json.loads(json.dumps(more)), SETTINGS)
    assert not claims.is_admin and not claims.groups & AIRFLOW_ROLES
    assert claims.name is None or USER_NAME.fullmatch(claims.name)


def test_a_principals_name_and_an_unverified_address_are_not_taken():
    more = {"preferred_username": "Pipeline-data", "email": "boss@example.com", "email_verified": False}
    claims = Claims.read(BASE | more, SETTINGS)
    assert (claims.name, claims.email) == (None, None)


def test_too_many_groups_are_noticed():
    assert Claims.read(BASE | {"_claim_names": {"groups": "src1"}}, SETTINGS).groups_overage
