from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import open_source
from airflow_nova.providers.imap_mail import item_of
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from tests.ingest.loading import Port, ingest, lake_rows
from tests.support.imap import PASSWORD, mail, running_dovecot

RECEIVED = datetime(2025, 5, 7, tzinfo=UTC)


@pytest.fixture(scope="module")
def dovecot():
    with running_dovecot() as server:
        yield server


@pytest.fixture
def account(dovecot):
    with dovecot.account() as client:
        yield client


def subjects(connection, **config):
    options = SourceOptions(connection="mail", config=config)
    with open_source(connection, options) as source, source.read("INBOX", TableOptions()) as read:
        return [subject for batch in read.parts[0]() for subject in batch["subject"].to_pylist()]


@pytest.mark.parametrize("write", ["append", "upsert"])
def test_each_mail_loads_once_under_a_cap_and_a_new_uidvalidity(account, write):
    def load():
        source = {"connection": "mail", "config": {"max_per_run": 2}}
        [result] = ingest(
            Port(account.connection), {"Aufträge": {"read": "incremental", "name": "t"}}, write, source
        )
        assert result.error is None
        return result.rows

    def fill(*names):
        account.create_folder("Aufträge")
        for name in names:
            account.append("Aufträge", mail(name).as_bytes())
        return account.folder_status("Aufträge")[b"UIDVALIDITY"]

    before = fill("a", "b", "c")
    assert (load(), load(), load()) == (2, 1, 0)
    assert account.folder_status("Aufträge")[b"UNSEEN"] == account.folder_status("Aufträge")[b"RECENT"] == 3
    account.delete_folder("Aufträge")
    assert fill("d", "c", "a", "e") != before
    assert (load(), load(), load()) == (1, 1, 0)
    assert lake_rows("subject") == [(name,) for name in "abcde"]


def test_filters(account):
    account.append("INBOX", mail("old order").as_bytes(), msg_time=datetime(2020, 1, 1, tzinfo=UTC))
    account.append("INBOX", mail("Größe", 'An ORDER for "Müller & Söhne"').as_bytes(), flags=["$Work"])
    account.append("INBOX", mail("lunch").as_bytes())
    assert subjects(account.connection, keywords=["order"]) == ["old order", "Größe"]
    assert subjects(account.connection, since="2021-01-01") == ["Größe", "lunch"]
    assert subjects(account.connection, label="$Work") == ["Größe"]
    assert subjects(account.connection, query='"Müller & Söhne"') == ["Größe"]
    assert subjects(account.connection, query="lunch OR ALL") == []
    with pytest.raises(ConfigError, match="one line"):
        subjects(account.connection, query="a\r\nb")


def test_ways_to_sign_in_and_to_fail(account, dovecot):
    def changed(config=(), **secret):
        usual = account.connection
        secret = {key: value for key, value in (usual.secret | secret).items() if value}
        return usual.model_copy(update={"config": usual.config | dict(config), "secret": secret})

    account.append("INBOX", mail("a").as_bytes())
    starttls = {"security": "starttls", "port": str(dovecot.plain_port)}
    assert subjects(changed(starttls)) == subjects(changed(password=None, token=PASSWORD)) == ["a"]
    for untrusted in (
        changed(caCertificate=None),
        changed(starttls, caCertificate=None),
        changed({"host": "localhost"}),
    ):
        with pytest.raises(ConfigError, match="certificate is not trusted"):
            subjects(untrusted)
    with pytest.raises(ConfigError, match="refused the login") as refusal:
        subjects(changed(password="wröng"))
    assert "wröng" not in str(refusal.value)


def test_mime_is_decoded():
    message = mail("Grüße", To="bob@example.com", References="<root@x> <reply@x>")
    message.set_content(
        "<style>p{}</style><p>Caf&eacute; <b>o</b>lé</p><p>two</p>", "html", "cp1252", "base64"
    )
    message.add_attachment(b"%PDF", "application", "pdf", filename="Übersicht.pdf")
    item = item_of(message.as_bytes(), RECEIVED)
    assert item[1:] == (
        "<root@x>",
        datetime(2025, 5, 6, 10, tzinfo=UTC),
        "Ada <ada@example.com>",
        "bob@example.com",
        "Grüße",
        "Café olé\n\ntwo",
        "Übersicht.pdf",
    )


@pytest.mark.parametrize("kind", [b"", b"Content-Type: text/plain; charset=unknown-8bit\r\n"])
def test_careless_mail_keeps_its_text(kind):
    item = item_of(kind + 'From: "\r\nDate: soon\r\nSubject: Grüße\r\n\r\nschön'.encode(), RECEIVED)
    assert (item.subject, item.text, item.sent_at) == ("Grüße", "schön", RECEIVED)


def test_a_repeated_message_id_overwrites_nothing():
    first, second = (mail("a", text, **{"Message-ID": "<1@x>"}).as_bytes() for text in ("pay Ada", "pay Eve"))
    assert item_of(first, RECEIVED).item_id != item_of(second, RECEIVED).item_id


@given(
    st.dictionaries(
        st.sampled_from(
            [b"From", b"Date", b"Subject", b"Content-Type", b"Content-Disposition", b"References"]
        ),
        st.binary(max_size=20)
        | st.sampled_from(
            [b"=?utf-7?q?+2AA-?=", b"=?x?b?=?=", b"text/html", b"multipart/mixed", b"a; filename*"]
        ),
    ),
    st.binary(max_size=20),
)
def test_any_mail_gives_an_item_that_can_be_stored(headers, body):
    raw = b"".join(b"%s: %s\r\n" % header for header in headers.items()) + b"\r\n" + body
    assert b"\0" not in "".join(each for each in item_of(raw, RECEIVED) if isinstance(each, str)).encode()
