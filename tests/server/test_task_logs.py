"""Paging of task logs. Needs no server."""

from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.control.task_logs import MAX_BYTES, MAX_LINES, Position, log_page


def pages(events):
    token = "1-0-0"
    while token:
        start = Position.parse(token)
        yield (page := log_page(events[start.event :], start, may_grow=False))
        token = page.next_token


@given(
    st.lists(
        st.tuples(st.sampled_from([1, 3, 1999, 2001]), st.sampled_from([0, 200]), st.booleans()), max_size=3
    )
)
def test_pages_keep_their_limits_and_give_each_line_once(shapes):
    events, expected = [], []
    for index, (count, width, is_grouped) in enumerate(shapes):
        texts = [f"{index}.{n}" + "é" * width for n in range(count)]
        event = {"event": "\n".join(texts)}
        events += [{"event": "::group::source"}, event, {"event": "::endgroup::"}] if is_grouped else [event]
        expected += [] if is_grouped else texts
    found = list(pages(events))
    assert [line.text for page in found for line in page.lines] == expected
    assert [page.truncated for page in found] == [True] * (len(found) - 1) + [False]
    for page in found:
        assert (
            len(page.lines) <= MAX_LINES and sum(len(line.text.encode()) for line in page.lines) <= MAX_BYTES
        )


def test_a_huge_line_is_cut_and_the_next_still_comes():
    huge, after = pages([{"event": "x" + "é" * MAX_BYTES}, {"event": "next"}])
    assert huge.truncated and len(huge.lines[0].text.encode()) == MAX_BYTES - 1
    assert [line.text for line in after.lines] == ["next"]


def test_escapes_go_and_an_exception_shows_even_in_an_open_group():
    error = {"event": "failed", "error_detail": [{"exc_type": "KeyError", "exc_value": "'x'"}]}
    [page] = pages(
        [{"event": "\x1b[1;31mred\x1b[0m\x1b]0;title\x07"}, {"event": "::group::Pre Execute"}, error]
    )
    assert [line.text for line in page.lines] == ["red", "failed", "KeyError: 'x'"]
