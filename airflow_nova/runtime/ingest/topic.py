"""Loads what a topic has gained. Each commit holds its rows and the offsets that they reach."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.column_options import arrow_type
from airflow_nova.providers.files.column_types import type_name
from airflow_nova.providers.kafka.decoder import Decoder
from airflow_nova.providers.kafka.messages import last_marks
from airflow_nova.providers.kafka.topic import Topic
from airflow_nova.providers.sink import Mode
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.checkpoint import Origin, Progress
from airflow_nova.runtime.ingest.continuation import how_to_start, reload_advice
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.scratch import Scratch, Spool
from airflow_nova.runtime.ingest.topic_batch import MicroBatch
from airflow_nova.runtime.ingest.topic_position import TopicPosition
from airflow_nova.runtime.ingest.topic_rejects import Rejects

# A merge rewrites files at each commit, so a backlog is cut into few of them.
COMMIT_MESSAGES = 4_000_000
_COMMIT_BYTES = 1 << 30


class TopicLoad:
    def __init__(self, destination: Destination, topic: Topic) -> None:
        self._destination, self._topic = destination, topic
        destination.origin = Origin(
            connection=destination.origin.connection, database=topic.cluster, table=topic.name
        )
        is_merge = destination.route.spec.write_of(destination.options) == "merge"
        self._key = [snake_case(name) for name in destination.options.key or ()] if is_merge else []
        # The table is opened first, so that no other run can take it past these ends.
        self._position = TopicPosition.of(destination.saved)
        self._oldest, self._ends = topic.extent()
        self._kept_aside = 0

    def run(self) -> None:
        self._position = self._start()
        has_old_rows = self._position.is_replacing and self._destination.outcome.is_reloaded
        if self._position.offsets == self._ends and not has_old_rows:
            return
        chunks = self._topic.messages(self._position.offsets, self._ends)
        while self._load_batch(chunks):
            self._destination.require_no_rival()

    def replayed(self, scratch: Scratch) -> Spool:
        """The rows that the topic's messages give, as far as the table has read and Kafka still has them."""
        ends = {p: min(end, self._position.offsets.get(p, 0)) for p, end in self._ends.items()}
        batch = MicroBatch(scratch, self._decoder(), self._key)
        rejects, start = Rejects(self._destination), self._position.but(offsets=self._oldest)
        for chunk in self._topic.messages(self._oldest, ends):
            batch.add(rejects.lacks(chunk, start))
        self._shaped(batch.schema)
        return scratch.spool(batch.schema, batch.rows(with_deletes=False))

    def _decoder(self) -> Decoder:
        held = None if self._position.is_replacing else self._destination.table.schema
        return Decoder(held, self._destination.options, self._key)

    def _shaped(self, schema: pa.Schema) -> Progress:
        """Gives the destination these columns, and the key's if no message has brought them yet."""
        unseen = (pa.field(name, pa.string()) for name in self._key if name not in schema.names)
        self._destination.take_shape(TableRead(pa.schema([*schema, *unseen]), []))
        return self._destination.fingerprint("topic")

    def _start(self) -> TopicPosition:
        destination, position, oldest = self._destination, self._position, self._oldest
        table, saved = destination.table, destination.saved
        if table.schema is None:
            rejects = Rejects(destination)
            own, first = (
                rejects.position,
                TopicPosition(offsets=oldest, generation=rejects.position.generation),
            )
            is_same = rejects.saved is not None and rejects.saved.origin.is_exactly(destination.origin)
            if destination.must_reload:
                return first.but(generation=own.generation + 1)
            if own.is_alone and is_same and not own.rewritten(self._topic, oldest, self._ends):
                return first.but(offsets=self._within_reach(own.offsets), marks=own.marks)
            return first

        write_id = destination.route.context.write_id
        destination.must_reload &= position.reloaded_by != write_id
        wanted = self._shaped(pa.schema(self._decoder().types))
        changes = [each for each in wanted.changes_since(saved) if each != "source"] if saved else []
        rewritten, expired = [], []
        if saved and saved.reading == "topic":
            is_same = saved.origin.is_exactly(destination.origin)
            rewritten = (
                position.rewritten(self._topic, oldest, self._ends) if is_same else [*position.offsets]
            )
            expired = position.expired(oldest)

        if destination.must_reload:
            position = position.but(reloaded_by=write_id)
            if (rewritten or expired) and not (changes or table.is_rolled_back):
                destination.outcome.note("it keeps its rows, and goes on from the oldest unread message")
                offsets = {p: offset for p, offset in position.offsets.items() if p not in rewritten}
                marks = {p: mark for p, mark in position.marks.items() if p not in rewritten}
                return self._restart(position.but(offsets=self._within_reach(offsets), marks=marks))
            generation = max(position.generation, Rejects(destination).position.generation) + 1
            return self._restart(
                TopicPosition(offsets=oldest, generation=generation, is_replacing=True, reloaded_by=write_id)
            )

        advice = reload_advice(destination)
        if table.is_rolled_back or changes:
            what = f"its {' and '.join(changes)} changed" if changes else "it was rolled back"
            raise ConfigError(
                f"{destination.name}: {what}, so its offsets no longer say which rows it has; undo that or, "
                f"to replace its rows with what the topic still has, {advice}"
            )
        if rewritten or expired:
            what = (
                f"partition {min(rewritten)} has other messages than were read, as the topic was made anew"
                if rewritten
                else f"messages of partition {min(expired)} expired before they were read"
            )
            raise DataError(f"{destination.name}: {what}; to keep its rows and go on from there, {advice}")
        if not position.is_replacing:
            self._require_allowed(wanted)
            self._require_declared_types()
        if saved is None:
            position = position.but(generation=Rejects(destination).position.generation)
        return position.but(offsets=self._within_reach(position.offsets))

    def _require_allowed(self, progress: Progress) -> None:
        """The table's owner and `schemaChanges` are checked. A stream never starts over unasked."""
        how_to_start(self._destination, progress)
        self._destination.reason = ""

    def _within_reach(self, offsets: dict[int, int]) -> dict[int, int]:
        return {p: max(oldest, offsets.get(p, 0)) for p, oldest in self._oldest.items()}

    def _require_declared_types(self) -> None:
        destination = self._destination
        held = Decoder(
            destination.table.schema, destination.options.model_copy(update={"types": {}}), []
        ).types
        for name, declared in destination.options.types.items():
            if (kind := held.get(snake_case(name))) and kind != arrow_type(declared):
                raise ConfigError(
                    f"{destination.name}, column {name}: it is {type_name(kind)}, and `types` says "
                    f"{declared}; alter it or, to replace the rows with what the topic still has, "
                    f"{reload_advice(destination)}"
                )

    def _restart(self, position: TopicPosition) -> TopicPosition:
        """In a commit of its own, so that whichever run comes next carries the reload on."""
        destination = self._destination
        progress = self._shaped(pa.schema(self._decoder().types))
        progress = progress.model_copy(update={"position": position.stored()})
        destination.commit([], "append", progress, schema=destination.table.schema)
        destination.require_no_rival()
        return position

    def _load_batch(self, chunks: Iterator[pa.RecordBatch]) -> bool:
        """Whether there may be more."""
        destination, start = self._destination, self._position
        rejects, marks, read = Rejects(destination), dict(start.marks), 0
        with destination.scratch() as scratch:
            batch = MicroBatch(scratch, self._decoder(), self._key)
            offsets = dict(self._ends)
            for chunk in chunks:
                read += len(chunk)
                marks |= last_marks(chunk)
                batch.add(rejects.lacks(chunk, start))
                destination.show_progress(batch.accepted)
                if read >= COMMIT_MESSAGES or scratch.size >= _COMMIT_BYTES:
                    offsets = {
                        p: max(o, marks[p][0] + 1) if p in marks else o for p, o in start.offsets.items()
                    }
                    break
            self._commit(batch, rejects, start.but(offsets=offsets, marks=marks))
        self._note(rejects, read - batch.accepted)
        return offsets != self._ends

    def _commit(self, batch: MicroBatch, rejects: Rejects, end: TopicPosition) -> None:
        destination = self._destination
        held = destination.table.schema
        progress = self._shaped(batch.schema)
        if not end.is_replacing:
            self._require_allowed(progress)
        is_alone = held is None and not batch.has_columns
        if (
            batch.rejected.rows
            or held is None
            or not rejects.exists
            or rejects.position.generation != end.generation
        ):
            rejects.commit(batch.rejected.batches(), end.but(is_alone=is_alone))
        mode: Mode = "replace" if end.is_replacing else "merge" if self._key else "append"
        self._position = end = end.but(is_replacing=end.is_replacing and not batch.has_columns)
        if not is_alone:
            rows = batch.rows(with_deletes=mode == "merge" and held is not None)
            progress = progress.model_copy(update={"position": end.stored()})
            destination.commit(rows, mode, progress, schema=None if batch.has_columns else held)

    def _note(self, rejects: Rejects, count: int) -> None:
        """One note, with the count so far."""
        outcome, where = self._destination.outcome, f"kept aside in {rejects.name}"
        self._kept_aside += count
        if count:
            outcome.notes = [each for each in outcome.notes if not each.endswith(where)]
            outcome.note(f"{self._kept_aside:,} bad message{'s' * (self._kept_aside != 1)} {where}")
