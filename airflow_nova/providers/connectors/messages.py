"""Slack and mailboxes. Each channel or folder is a table, and each message an item."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import Config, ConnectionSettings, Kept, NodeConfig, require
from airflow_nova.resources.base import spelled
from airflow_nova.resources.connection_rules import Required


class MessagesConfig(Config):
    keywords: list[Annotated[str, Field(min_length=1)]] = Field(default=[], max_length=100)
    """Only messages with one of these in their subject or text, in any letter case."""
    since: date | None = None
    """Only messages from this day on."""
    max_per_run: int = Field(default=1000, ge=1, le=100_000)
    """The most messages that an incremental read takes, the oldest first."""

    @property
    def filters(self) -> str:
        return self.model_dump_json(exclude={"max_per_run"}, exclude_defaults=True)

    def wants(self, *texts: str | None) -> bool:
        whole = "\n".join(filter(None, texts)).casefold()
        return not self.keywords or any(keyword.casefold() in whole for keyword in self.keywords)


class SlackConfig(MessagesConfig):
    threads: bool = True
    """Read replies too. Each run then pages through the channel, to find late replies to old threads."""


class ImapConfig(MessagesConfig):
    query: Annotated[str, spelled(r"[^\x00-\x1f\x7f(){}%*\]]+", "one line without any of (){}%*]")] | None = (
        None
    )
    """Text that the server looks for in headers and bodies."""
    label: Annotated[str, spelled(r"[A-Za-z0-9$_.-]+", "letters, digits and any of $_.-")] | None = None
    """An IMAP keyword that a message has when it is first read. Gmail's labels are tables instead."""


class SlackNode(SlackConfig, NodeConfig):
    pass


class ImapNode(ImapConfig, NodeConfig):
    pass


class SlackSettings(ConnectionSettings):
    required = Required(secret=(("token",),))

    token: Annotated[str, Kept("token", secret=True)]
    """A bot's or a user's."""
    base_url: Annotated[str | None, Kept("baseUrl")] = None
    """https://slack.com/api when omitted."""


class ImapSettings(ConnectionSettings):
    required = Required(("host",), (("user", "password"), ("user", "token")))

    host: Annotated[str, Kept("host")]
    port: Annotated[int | None, Field(ge=1, le=65535), Kept("port")] = None
    """993, or 143 with `starttls`."""
    security: Annotated[Literal["tls", "starttls"], Kept("security")] = "tls"
    username: Annotated[str, Kept("user")]
    password: Annotated[str | None, Kept("password", secret=True)] = None
    token: Annotated[str | None, Kept("token", secret=True)] = None
    """An OAuth access token, in place of the password."""
    ca_certificate: Annotated[str | None, Kept("caCertificate", secret=True)] = None
    """In PEM, if the machine does not trust the server's certificate."""

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if not self.token:
            require(self, "password", hint=", or give `token`")
        return self


CONNECTORS = [
    Connector(
        "slack",
        "source",
        "slack",
        "airflow_nova.providers.slack:open_source",
        SlackConfig,
        extra="slack",
        settings=SlackSettings,
        node=SlackNode,
        title="Slack",
        description="Reads the messages and replies of the channels that the token's user has joined.",
        maturity="alpha",
        takes=("settings",),
    ),
    Connector(
        "imap",
        "source",
        "imap",
        "airflow_nova.providers.imap:open_source",
        ImapConfig,
        extra="imap",
        settings=ImapSettings,
        node=ImapNode,
        title="Mailbox",
        description="Reads the folders of an IMAP account, and leaves them as they are.",
    ),
]
