"""Pipelines and streams from outside."""

from __future__ import annotations

from dataclasses import dataclass

from airflow_nova.control.outside.mirror import OUTSIDE, name_taken
from airflow_nova.control.pipelines import Pipelines, find_pipeline, live_pipelines
from airflow_nova.control.principals import add_principal
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS


@dataclass
class PipelineMirror:
    store: Store
    pipelines: Pipelines
    noun = "pipeline"
    removal = "delete"

    def origins(self) -> dict[str, str]:
        columns = live_pipelines().with_only_columns(PipelineRow.name, PipelineRow.watched_file)
        with self.store.read() as session:
            return {name: origin for name, origin in session.execute(columns) if origin}

    def apply(self, wanted: Pipeline, origin: str) -> bool:
        with self.store.write() as session:
            row = find_pipeline(session, wanted.name)
            if row and (row.watched_file is None or row.owner_group != wanted.owner_group):
                raise name_taken(self.noun, wanted.name)
            if row and (row.digest, row.watched_file) == (wanted.digest, origin):
                return False
            if wanted.owner_group == ADMINISTRATORS:
                add_principal(session, ADMINISTRATORS)
            plan = self.pipelines.check(session, OUTSIDE, wanted)
            self.pipelines.save(session, OUTSIDE, row, wanted, plan).watched_file = origin
        return True

    def remove(self, name: str) -> None:
        with self.store.write() as session:
            if (row := find_pipeline(session, name)) and row.watched_file:
                self.pipelines.delete(row)
