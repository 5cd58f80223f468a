"""Diffs and merges of generated recipes, against a model that knows only single fields."""

from hypothesis import given, settings
from hypothesis import strategies as st

from airflow_nova.control.projects.trees import applied, delta_between, differences, merged

ENTRIES = st.dictionaries(st.sampled_from("xyz"), st.sampled_from([0, 1, 2, "", [1], [2, 1], {"k": 1}]))
SECTIONS, NAMES = st.sampled_from(["elements", "rules"]), st.sampled_from("abc")
TREES = st.dictionaries(SECTIONS, st.dictionaries(NAMES, ENTRIES, min_size=1))


@st.composite
def edited(draw, tree):
    for section, name in draw(st.lists(st.tuples(SECTIONS, NAMES), max_size=4)):
        before = tree.get(section, {}).get(name, {})
        after = draw(st.none() | ENTRIES | ENTRIES.map(before.__or__))
        tree = applied(tree, {section: {name: after}})
    return tree


FORKS = TREES.flatmap(lambda base: st.tuples(st.just(base), edited(base), edited(base)))


def facts(tree):
    """That each entry exists, and each field's value."""
    return {
        (section, name, field): value
        for section, entries in tree.items()
        for name, entry in entries.items()
        for field, value in {"": True, **entry}.items()
    }


@given(TREES, TREES)
def test_a_diff_is_complete_and_minimal(before, after):
    assert applied(before, delta_between(before, after)) == after
    tree = before
    for (section, name, field), old, new in differences(before, after):
        entry = tree.get(section, {}).get(name)
        assert old != new and old == (entry.get(field) if field else entry)
        if field:
            new = {key: value for key, value in (entry | {field: new}).items() if value is not None}
        tree = applied(tree, {section: {name: new}})
    assert tree == after


@given(FORKS)
@settings(max_examples=300)
def test_a_merge_keeps_every_change_or_names_it(fork):
    base, ours, theirs = map(facts, fork)
    result, clashes = merged(*fork, {})
    named = {clash.place for clash in clashes}
    for key in base | ours | theirs | facts(result):
        if key in named or (*key[:2], "") in named:
            continue
        old, our, their = base.get(key), ours.get(key), theirs.get(key)
        assert our == their or old in (our, their), f"{key} differs, and no conflict names it"
        assert facts(result).get(key) == (their if our == old else our)
    for _, old, our, their in clashes:
        assert old != our != their != old


@given(FORKS)
def test_the_order_of_the_sides_does_not_matter(fork):
    base, ours, theirs = fork
    paths = {str(clash.place) for clash in merged(base, ours, theirs, {})[1]}
    assert paths == {str(clash.place) for clash in merged(base, theirs, ours, {})[1]}
    result, clashes = merged(base, ours, theirs, dict.fromkeys(paths, "theirs"))
    assert (result, clashes) == merged(base, theirs, ours, dict.fromkeys(paths, "ours"))
    assert clashes == []
    assert merged(base, base, theirs, {}) == merged(base, theirs, theirs, {}) == (theirs, [])
