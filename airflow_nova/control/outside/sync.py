"""Makes the store equal to what the sources declare."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import delete, select

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.directory import Directory
from airflow_nova.control.outside.access import CatalogMirror, PrincipalMirror, WarehouseMirror
from airflow_nova.control.outside.connections import ConnectionMirror
from airflow_nova.control.outside.declarations import Declaration, declared_in
from airflow_nova.control.outside.mirror import OUTSIDE, Mirror
from airflow_nova.control.outside.pipelines import PipelineMirror
from airflow_nova.control.outside.sources import Entry, FolderSource, KubernetesSource, Source
from airflow_nova.control.pipelines import Pipelines
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import OutsideProblemRow
from airflow_nova.errors import ConflictError, NovaError
from airflow_nova.providers.kubernetes import Namespace
from airflow_nova.resources.bundle.document import DocumentError
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
_FOLDER_SECONDS = 2
_KUBERNETES_SECONDS = 10


@dataclass
class _Round:
    """What one sync has found. Everything is by origin, and a source's own problem by its name."""

    known_problems: dict[str, str]
    entries: dict[str, Entry] = field(default_factory=dict)
    unlisted: list[Source] = field(default_factory=list)
    stamps: dict[str, object] = field(default_factory=dict)
    declared: dict[str, Declaration] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def noting_problem(self, origin: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_expected = isinstance(error, NovaError | OSError)
            message = str(error) if is_expected else "Nova failed on this; the server's log has the cause"
            message = f"line {error.line}: {message}" if isinstance(error, DocumentError) else message
            # It may quote a NUL or half a character, which not every store can hold.
            message = message.encode(errors="replace").decode().replace("\0", "?")
            self.problems.setdefault(origin, message)
            if self.problems[origin] != self.known_problems.get(origin):
                log.warning("%s: %s", origin, message, exc_info=not is_expected)

    def may_declare(self, origin: str, kind: str, name: str) -> bool:
        """Also if it cannot be told."""
        if origin in self.declared:
            return self.declared[origin][:2] == (kind, name)
        return origin in self.entries or any(source.holds(origin) for source in self.unlisted)


class OutsideSync:
    """One replica syncs at a time. It keeps nothing in memory that the next one would need."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        audit: Audit,
        directory: Directory,
        connections: Connections,
        pipelines: Pipelines,
        publisher: Publisher,
    ) -> None:
        self._store = store
        self._audit = audit
        self._publisher = publisher
        folder = Path(settings.watched_folder or settings.home / "watched").expanduser()
        self._sources: list[Source] = [FolderSource(folder)]
        if settings.kubernetes_namespace:
            self._sources.append(KubernetesSource(Namespace(settings.kubernetes_namespace)))
        self.interval_seconds = _KUBERNETES_SECONDS if settings.kubernetes_namespace else _FOLDER_SECONDS
        # Pipelines last, as they need the others.
        self._mirrors: dict[str, Mirror] = {
            "ServicePrincipal": PrincipalMirror(store, directory),
            "Catalog": CatalogMirror(settings, store, directory),
            "SqlWarehouse": WarehouseMirror(store),
            "Connection": ConnectionMirror(store, connections),
            "Pipeline": PipelineMirror(store, pipelines),
        }
        self._applied: dict[str, tuple[object, Declaration]] = {}

    def problems(self, caller: Caller) -> dict[str, str]:
        caller.require_admin("see the problems of what is managed outside Nova")
        return self._stored_problems()

    def sync(self) -> None:
        """A resource with a problem is tried again each time, and what it defines stays as it last was."""
        found = self._read()
        if len(found.unlisted) < len(self._sources):
            changed = {kind: self._mirror(kind, found) for kind in self._mirrors}
            if changed["Pipeline"]:
                self._publisher.publish(changed["Pipeline"])
        for origin, entry in found.entries.items():
            with found.noting_problem(origin):
                entry.report(found.problems.get(origin))
        if found.problems != found.known_problems:
            with self._store.write() as session:
                session.execute(delete(OutsideProblemRow))
                session.add_all(
                    OutsideProblemRow(origin=at, message=text) for at, text in found.problems.items()
                )

    def _read(self) -> _Round:
        found = _Round(self._stored_problems())
        for source in self._sources:
            entries = None
            with found.noting_problem(source.name):
                entries = source.entries()
            if entries is None:
                found.unlisted.append(source)
            found.entries |= entries or {}
        applied, self._applied = self._applied, {}
        for origin, entry in found.entries.items():
            with found.noting_problem(origin):
                found.stamps[origin] = stamp = entry.stamp()
                if origin in applied and applied[origin][0] == stamp:
                    self._applied[origin] = applied[origin]
                    found.declared[origin] = applied[origin][1]
                else:
                    found.declared[origin] = declared_in(entry.read())
        return found

    def _mirror(self, kind: str, found: _Round) -> list[str]:
        """The names that changed."""
        mirror, changed = self._mirrors[kind], []
        origins = mirror.origins()
        declared = {origin: each for origin, each in found.declared.items() if each.kind == kind}
        for origin, declaration in declared.items():
            name = declaration.name
            if origins.get(name) == origin and origin in self._applied:
                continue
            with found.noting_problem(origin):
                if (other := origins.get(name, origin)) != origin and found.may_declare(other, kind, name):
                    raise ConflictError(f"{other} also defines {name}; rename one")
                if mirror.apply(declaration.wanted, origin):
                    changed.append(name)
                    self._audit.record(OUTSIDE, f"{mirror.noun}.sync", name, file=origin)
                origins[name] = origin
                self._applied[origin] = found.stamps[origin], declaration
        listed = [source for source in self._sources if source not in found.unlisted]
        wanted = {declaration.name for declaration in declared.values()}
        for name, origin in origins.items():
            if name not in wanted and origin not in found.problems and any(s.holds(origin) for s in listed):
                mirror.remove(name)
                changed.append(name)
                self._audit.record(OUTSIDE, f"{mirror.noun}.{mirror.removal}", name)
        return changed

    def _stored_problems(self) -> dict[str, str]:
        with self._store.read() as session:
            rows = session.scalars(select(OutsideProblemRow).order_by(OutsideProblemRow.origin))
            return {row.origin: row.message for row in rows}
