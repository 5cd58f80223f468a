"""One mail as an item. Anyone can send one, so no mail may stop a mailbox from being read."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage, MIMEPart
from email.utils import parsedate_to_datetime

from airflow_nova.providers.html_text import title_and_text
from airflow_nova.providers.items import Item, storable
from airflow_nova.resources.object_keys import digest_of

# Reads a header as plain text: the parsers for addresses and ids raise on what real mail holds.
_AS_TEXT = policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


def item_of(raw: bytes, received_at: datetime) -> Item:
    try:
        mail = message_from_bytes(raw, policy=policy.default)
        text = _text_of(mail)
        names = [name for part in mail.walk() if (name := part.get_filename())]
    except Exception:  # The standard library has no one error for MIME that it cannot take apart.
        mail = message_from_bytes(b"", policy=policy.default)
        text, names = raw.decode(errors="replace"), []
    raw_headers = {name.lower(): value for name, value in reversed(list(mail.raw_items()))}

    def header(name: str) -> str:
        value = raw_headers.get(name, "")
        with suppress(ValueError):
            value = _AS_TEXT.header_fetch_parse(name, value)
        return storable(value).strip()

    sent_at = received_at
    with suppress(ValueError, OverflowError):
        written = parsedate_to_datetime(header("date"))
        sent_at = written.replace(tzinfo=written.tzinfo or UTC).astimezone(UTC)
    thread = f"{header('references')} {header('in-reply-to')} {header('message-id')}".split()
    item = Item(
        item_id="",
        thread_id=thread[0] if thread else None,
        sent_at=sent_at,
        author=header("from") or None,
        recipients=", ".join(filter(None, (header("to"), header("cc")))) or None,
        subject=header("subject") or None,
        text=storable(text).replace("\r\n", "\n").strip(),
        attachments=storable("\n".join(names)) or None,
    )
    # Not the Message-ID alone: whoever repeated one could overwrite another's mail.
    identity = json.dumps([header("message-id"), item], default=str)
    return item._replace(item_id=digest_of(identity.encode())[:32])


def _text_of(mail: EmailMessage) -> str:
    for kind in ("plain", "html"):
        if (body := mail.get_body((kind,))) is not None:
            try:
                # Senders that declare no charset write UTF-8.
                text = body.get_content() if body.get_content_charset() else _as_utf8(body)
            except LookupError:
                text = _as_utf8(body)
            if text.strip():
                return text if kind == "plain" else title_and_text(storable(text))[1]
    return ""


def _as_utf8(body: MIMEPart) -> str:
    content = body.get_payload(decode=True)
    return content.decode(errors="replace") if isinstance(content, bytes) else ""
