"""How far a table has read its topic, and whether the topic still has what comes next."""

from __future__ import annotations

from pydantic import Field

from airflow_nova.providers.kafka.messages import Mark, Offsets
from airflow_nova.providers.kafka.topic import Topic
from airflow_nova.resources.base import Model
from airflow_nova.runtime.ingest.checkpoint import Position, Progress


class TopicPosition(Model):
    offsets: dict[int, int] = Field(default={})
    """The next one to read, by partition."""
    marks: dict[int, Mark] = Field(default={})
    """Of the last message read. A topic that was made anew has another in its place."""
    generation: int = 0
    """Counts the reloads that replaced the rows."""
    is_replacing: bool = False
    """A reload has begun, and the rows are still those from before it."""
    reloaded_by: str = ""
    """The write id of the last reload, whose retry goes on and does not start over."""
    is_alone: bool = False
    """For the rejected messages: every one so far is here, and the table is yet to be made."""

    @classmethod
    def of(cls, progress: Progress | None) -> TopicPosition:
        return cls.model_validate(progress.position if progress and progress.reading == "topic" else {})

    def stored(self) -> Position:
        return self.model_dump(mode="json", exclude_defaults=True)

    def but(self, **changes: object) -> TopicPosition:
        return self.model_copy(update=changes)

    def rewritten(self, topic: Topic, oldest: Offsets, ends: Offsets) -> list[int]:
        """The partitions whose offsets no longer stand for the messages that were read."""
        shorter = [p for p, offset in self.offsets.items() if offset > ends.get(p, -1)]
        marks = {p: mark for p, mark in self.marks.items() if p not in shorter and mark[0] >= oldest[p]}
        return shorter + topic.replaced(marks)

    def expired(self, oldest: Offsets) -> list[int]:
        """The partitions that have lost unread messages. A new one starts at 0."""
        return [p for p, offset in oldest.items() if offset > self.offsets.get(p, 0)]
