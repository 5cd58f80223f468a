"""Notifiers that are managed one by one. Those of a pipeline's `notify` are listed with them."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.notifiers.addresses import SECRET_FIELD, address_of, checking
from airflow_nova.control.notifiers.declared import retire
from airflow_nova.control.notifiers.notices import live_notifiers
from airflow_nova.control.pipelines import pipeline_by_id, require_live
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.runs import NotifierRow
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError
from airflow_nova.providers.secrets import stored_reference
from airflow_nova.resources.notify import (
    MAX_NOTIFIERS,
    Event,
    NotifierKind,
    check_headers,
    check_slack_url,
    check_webhook_url,
    origin_of,
)


@dataclass(frozen=True)
class NotifierSettings:
    name: str
    kind: NotifierKind | None
    is_enabled: bool
    events: Sequence[Event]
    tables: Sequence[str]
    config: Mapping[str, Any] = field(repr=False)
    secret_references: Mapping[str, str]


@dataclass
class Notifiers:
    store: Store
    audit: Audit
    connections: Connections

    def live(self, caller: Caller, pipeline_id: str) -> list[NotifierRow]:
        with self.store.read() as session:
            return list(session.scalars(live_notifiers(pipeline_by_id(session, caller, pipeline_id).id)))

    def create(self, caller: Caller, pipeline_id: str, settings: NotifierSettings) -> NotifierRow:
        def new(session: Session, pipeline: PipelineRow) -> NotifierRow:
            require_live(pipeline)
            if settings.kind is None:
                raise ConfigError(
                    "notificationType: give NOTIFICATION_TYPE_WEBHOOK or NOTIFICATION_TYPE_SLACK"
                )
            if len(session.scalars(live_notifiers(pipeline.id)).all()) >= MAX_NOTIFIERS:
                raise ConflictError(f"the pipeline has {MAX_NOTIFIERS} notifiers; delete one first")
            return NotifierRow(
                id=str(uuid.uuid4()), pipeline_id=pipeline.id, kind=settings.kind, created_by=caller.user
            )

        with self.audit.attempt(caller, "notifier.create", pipeline_id) as line:
            row = self._save(caller, pipeline_id, settings, new)
            line["notifier"] = row.id
        return row

    def update(
        self, caller: Caller, pipeline_id: str, notifier_id: str, settings: NotifierSettings
    ) -> NotifierRow:
        def existing(session: Session, pipeline: PipelineRow) -> NotifierRow:
            row = _editable(session, pipeline, notifier_id)
            if settings.kind not in (None, row.kind):
                raise ConfigError("notificationType cannot change; create another notifier")
            return row

        with self.audit.attempt(caller, "notifier.update", pipeline_id, notifier=notifier_id[:80]):
            return self._save(caller, pipeline_id, settings, existing)

    def delete(self, caller: Caller, pipeline_id: str, notifier_id: str) -> None:
        with (
            self.audit.attempt(caller, "notifier.delete", pipeline_id, notifier=notifier_id[:80]),
            self.store.write() as session,
        ):
            retire(_editable(session, pipeline_by_id(session, caller, pipeline_id), notifier_id))

    def _save(
        self,
        caller: Caller,
        pipeline_id: str,
        settings: NotifierSettings,
        find: Callable[[Session, PipelineRow], NotifierRow],
    ) -> NotifierRow:
        """Tried on a copy first, so that the secret store is asked outside the transaction."""
        with self.store.read() as session:
            pipeline = pipeline_by_id(session, caller, pipeline_id)
            trial = find(session, pipeline)
        if not settings.events:
            raise ConfigError("events: name at least one; there is no wildcard")
        url, secret = _split(trial.kind, settings)
        fields = {SECRET_FIELD[trial.kind]: secret} if secret else {}
        sealed = None if secret is None else self.connections.secrets.seal(fields)
        _apply(caller, trial, settings, url, sealed)
        if trial.secret_reference:
            address_of(trial, pipeline.owner_group, self.connections)
        with self.store.write() as session:
            row = find(session, pipeline_by_id(session, caller, pipeline_id))
            _apply(caller, row, settings, url, sealed)
            session.add(row)
        return row


def _apply(
    caller: Caller, row: NotifierRow, settings: NotifierSettings, url: str | None, sealed: bytes | None
) -> None:
    key = SECRET_FIELD[row.kind]
    reference = settings.secret_references.get(key)
    if sealed is not None:
        row.secret, row.secret_reference = sealed or None, None
    elif reference and reference != stored_reference(row.id, key):
        row.secret, row.secret_reference = None, reference
    elif row.secret and row.url and url and origin_of(url) != origin_of(row.url):
        # Else anyone who may edit the notifier could have its headers sent to them.
        raise ConfigError("config.url names another host; send config.headers again, or {} for none")
    if row.kind == "slack" and not (row.secret or row.secret_reference):
        raise ConfigError("config.url: a Slack notifier needs it, or secretRefs.url")
    row.name, row.is_enabled, row.url = settings.name, settings.is_enabled, url
    row.events, row.tables = list(dict.fromkeys(settings.events)), list(dict.fromkeys(settings.tables))
    row.changed_at, row.changed_by = now(), caller.user


def secret_references(notifier: NotifierRow) -> dict[str, str]:
    key = SECRET_FIELD[notifier.kind]
    if notifier.connection:
        return {"url": f"connection:{notifier.connection}"}
    reference = stored_reference(notifier.id, key) if notifier.secret else notifier.secret_reference
    return {key: reference} if reference else {}


def _split(kind: str, settings: NotifierSettings) -> tuple[str | None, str | None]:
    """The plain URL, and the secret as text: None if it was left out, empty if it is to be removed."""
    config = {key: value for key, value in settings.config.items() if value is not None}
    url, headers = config.pop("url", ""), config.pop("headers", None)
    if config or not isinstance(url, str):
        raise ConfigError("config: a notifier takes `url`, as text, and a webhook also `headers`")
    if settings.secret_references.keys() - {SECRET_FIELD[kind]}:
        raise ConfigError(f"secretRefs: the only secret of a {kind} notifier is `{SECRET_FIELD[kind]}`")
    if kind == "slack":
        if headers:
            raise ConfigError("config.headers: a Slack notifier takes none; remove them")
        with checking("config.url"):
            return None, check_slack_url(url) if url else None
    with checking("config.url"):
        check_webhook_url(url)
    if headers is None:
        return url, None
    with checking("config.headers"):
        return url, json.dumps(headers) if check_headers(headers) else ""


def _editable(session: Session, pipeline: PipelineRow, notifier_id: str) -> NotifierRow:
    if not notifier_id:
        raise ConfigError("notifierId: this is required")
    row = session.scalar(live_notifiers(pipeline.id).filter_by(id=notifier_id))
    if row is None:
        raise NotFoundError("no such notifier")
    if row.is_declared:
        raise ConflictError("this notifier is declared in the pipeline's `notify`; change it there")
    return row
