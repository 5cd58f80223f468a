from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.resumable import Held
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.settings import Settings
from tests.ingest.loading import Port, commits, ingest, lake_rows
from tests.knowledge.slack import START, TOKEN


def opened(slack, connection=None, **config):
    return open_source(connection or slack.connection, SourceOptions(connection="chat", config=config))


def texts(read):
    return [text for part in read.parts for batch in part() for text in batch["text"].to_pylist()]


def increment(slack, position, **config):
    with (
        opened(slack, **config) as source,
        source.read_from("support", TableOptions(), Held(position)) as new,
    ):
        return texts(new.read), new.position, new.has_more


def test_a_channel_loads_once_under_a_cap_with_late_replies(slack):
    def load():
        source = {"connection": "chat", "config": {"max_per_run": 4}}
        [result] = ingest(Port(slack.connection), {"support": {"read": "incremental"}}, "append", source)
        assert result.error is None
        return result.rows

    first = slack.post("m0")
    for number in range(1, 6):
        slack.post(f"m{number}")
    slack.post("joined", subtype="channel_join")
    assert (load(), load(), load(), commits("support")) == (4, 2, 0, 2)
    slack.post("late &lt;reply&gt;", thread=first)
    slack.post("shouted", thread=first, subtype="thread_broadcast")
    assert load() == 2
    rows = lake_rows("text", "thread_id", table="support")
    assert [text for text, _ in rows] == ["late <reply>", *(f"m{n}" for n in range(6)), "shouted"]
    assert rows[0][1] == rows[1][1] == f"C1/{first['ts']}"


@examples(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.none() | st.integers(0, 9), max_size=12), st.integers(1, 4), st.integers(0, 12))
def test_any_conversation_is_read_once_and_in_order(slack, parents, cap, pause):
    slack.messages.clear()
    threads, found, position = [], [], {}
    for number, parent in enumerate(parents):
        if parent is None or not threads:
            threads.append(slack.post(str(number)))
        else:
            slack.post(str(number), threads[parent % len(threads)], subtype="thread_broadcast" * (parent > 7))
        if number == pause:
            found, position, _ = increment(slack, position, max_per_run=cap)
    has_more = True
    while has_more:
        new, position, has_more = increment(slack, position, max_per_run=cap)
        assert len(new) <= cap
        found += new
    assert found == [str(number) for number in range(len(parents))]
    with opened(slack) as source, source.read("support", TableOptions()) as read:
        assert sorted(texts(read), key=int) == found


def test_replies_that_arrive_during_a_read_come_with_the_next(slack):
    quiet, busy = slack.post("quiet"), slack.post("busy")
    slack.post("old", busy)
    slack.now = START + 100

    def meanwhile(method):
        if method == "conversations.replies" and len(slack.messages) == 3:
            slack.post("passed over", quiet, at=START + 101)
            slack.post("in sight", busy, at=START + 102)

    slack.on_call = meanwhile
    first, position, _ = increment(slack, {})
    slack.now = START + 200
    assert (first, increment(slack, position)[0]) == (["quiet", "busy", "old"], ["passed over", "in sight"])


def test_filters(slack):
    old = slack.post("Order 1", at=START - 10 * 86_400)
    slack.post("ORDER 2")
    slack.post("lunch?")
    slack.post("", attachments=[{"fallback": "order 3"}])
    slack.post("order 4", thread=old)
    wanted = {"keywords": ["order"], "since": "2025-04-30"}
    assert increment(slack, {}, **wanted)[0] == ["ORDER 2", "order 3", "order 4"]
    assert increment(slack, {}, **wanted, threads=False)[0] == ["ORDER 2", "order 3"]


def test_it_waits_as_long_as_slack_asks(slack, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    slack.post("hello")
    slack.troubles = [(429, {"Retry-After": "30"}, {"ok": False, "error": "ratelimited"})]
    assert increment(slack, {})[0] == ["hello"]
    assert 30 <= max(pauses) <= 31


@pytest.mark.parametrize("ending", [{"has_more": True}, {"response_metadata": {"next_cursor": "again"}}])
def test_paging_that_stops_early_or_never_ends_is_an_error(slack, ending):
    slack.troubles = [(200, {}, {"ok": True, "channels": [], **ending})] * 2
    with pytest.raises(UnavailableError, match="do not lead to their end"), opened(slack) as source:
        source.discover()


def test_a_token_for_public_channels_is_enough(slack):
    slack.troubles = [(200, {}, {"ok": False, "error": "missing_scope", "needed": "groups:read"})]
    with opened(slack) as source:
        assert source.discover() == ["support"]


def test_refusals_show_no_token_and_other_addresses_need_leave(slack):
    wrong = slack.connection.model_copy(update={"secret": {"token": f"{TOKEN}x"}})
    with pytest.raises(ConfigError, match="invalid_auth") as refusal, opened(slack, wrong) as source:
        source.discover()
    assert TOKEN not in str(refusal.value)
    with pytest.raises(ConfigError, match="egress_allow"):
        open_source(
            slack.connection, SourceOptions(connection="chat"), replace(Settings.load(), egress_allow=())
        )
