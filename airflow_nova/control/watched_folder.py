"""Mirrors the pipelines of a folder that something else manages, such as a git checkout."""

from __future__ import annotations

import logging
from pathlib import Path

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import Pipelines, find_pipeline, live_pipelines
from airflow_nova.control.principals import add_principal
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import ConflictError, NovaError
from airflow_nova.resources.bundle.document import DOCUMENT_SUFFIXES, DocumentError, read_document
from airflow_nova.resources.bundle.models import StreamFile
from airflow_nova.resources.bundle.pipeline_file import with_tasks
from airflow_nova.resources.custom_resource import PipelineResource, StreamResource
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS
from airflow_nova.resources.problems import validated
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
# Whoever can write the server's folder has the server.
_FOLDER = Caller(sub="", user="(watched folder)", display_name="", groups=frozenset(), is_admin=True)


class WatchedFolder:
    def __init__(
        self, settings: Settings, store: Store, audit: Audit, pipelines: Pipelines, publisher: Publisher
    ) -> None:
        self._folder = Path(settings.watched_folder or settings.home / "watched").expanduser()
        self._store = store
        self._audit = audit
        self._pipelines = pipelines
        self._publisher = publisher
        self._applied: dict[str, tuple[tuple[int, int], str]] = {}
        self._problems: dict[str, str] = {}

    def problems(self, caller: Caller) -> dict[str, str]:
        caller.require_admin("see the watched folder's problems")
        return self._problems

    def sync(self) -> None:
        """A file with a problem is tried again each time, and its pipeline stays as it last was."""
        if not self._folder.is_dir():
            return  # An unmounted volume must not read as "delete them all".
        files = {
            p.name: p
            for p in sorted(self._folder.iterdir())
            if p.suffix in DOCUMENT_SUFFIXES and not p.name.startswith(".")
        }
        self._applied = {name: applied for name, applied in self._applied.items() if name in files}
        problems, changed = {}, []
        for name, path in files.items():
            try:
                changed += self._apply(path)
            except (NovaError, OSError) as error:
                problems[name] = (
                    f"line {error.line}: {error}" if isinstance(error, DocumentError) else str(error)
                )
                if problems[name] != self._problems.get(name):
                    log.warning("%s: %s", path, problems[name])
        self._problems = problems
        if changed := changed + self._delete_unclaimed():
            self._publisher.publish(changed)

    def _apply(self, path: Path) -> list[str]:
        status = path.stat()
        stamp = (status.st_mtime_ns, status.st_size)
        if path.name in self._applied and self._applied[path.name][0] == stamp:
            return []
        self._applied.pop(path.name, None)
        pipeline = _read(path)
        if other := next((file for file, (_, name) in self._applied.items() if name == pipeline.name), None):
            raise ConflictError(f"{other} also defines {pipeline.name}; rename one")
        with self._store.write() as session:
            row = find_pipeline(session, pipeline.name)
            if row and (row.watched_file is None or row.owner_group != pipeline.owner_group):
                raise ConflictError(
                    f"the name {pipeline.name} belongs to another pipeline; delete that one first"
                )
            is_change = row is None or (row.digest, row.watched_file) != (pipeline.digest, path.name)
            if is_change:
                if pipeline.owner_group == ADMINISTRATORS:
                    add_principal(session, ADMINISTRATORS)
                plan = self._pipelines.check(session, _FOLDER, pipeline)
                self._pipelines.save(session, _FOLDER, row, pipeline, plan).watched_file = path.name
        self._applied[path.name] = stamp, pipeline.name
        if is_change:
            self._audit.record(_FOLDER, "pipeline.sync", pipeline.name, file=path.name)
        return [pipeline.name] * is_change

    def _delete_unclaimed(self) -> list[str]:
        claimed = {name for _, name in self._applied.values()}
        watched = live_pipelines().where(PipelineRow.watched_file.is_not(None))
        with self._store.write() as session:
            files = session.execute(watched.with_only_columns(PipelineRow.name, PipelineRow.watched_file))
            gone = [name for name, file in files if name not in claimed and file not in self._problems]
            for row in session.scalars(watched.where(PipelineRow.name.in_(gone))):
                self._pipelines.delete(row)
        for name in gone:
            self._audit.record(_FOLDER, "pipeline.delete", name)
        return gone


def _read(path: Path) -> Pipeline:
    data = read_document(path).data
    is_stream = data.get("kind") == "StreamApp"
    if "apiVersion" in data:
        keys = (
            validated(StreamResource, data) if is_stream else validated(PipelineResource, data)
        ).as_pipeline()
    elif is_stream:
        stream = validated(StreamFile, data)
        keys = stream.as_pipeline(stream.name)
    else:
        keys = with_tasks(data)
    return validated(Pipeline, {"ownerGroup": ADMINISTRATORS, **keys})
