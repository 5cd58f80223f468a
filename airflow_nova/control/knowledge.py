"""Reviews a project's facts and searches its knowledge bases, on its main branch and as the caller."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.commits import author_of
from airflow_nova.control.projects.snapshots import entry_of
from airflow_nova.control.projects.views import Address, ProjectRun
from airflow_nova.control.services import Services
from airflow_nova.errors import ConfigError, ConflictError, SqlError
from airflow_nova.providers.model import require_model
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import quote_text
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.runtime.enrichment import review
from airflow_nova.runtime.knowledge import search

Status = Literal["unconfirmed", "confirmed", "failed"]


class KeptFact(Model):
    record: str
    """The value of the source's `key`; a JSON list if that has several columns."""
    fact: str
    value: str | None
    confidence: float | None
    status: Status
    problem: str | None
    confirmed_by: str | None
    made_at: datetime


class Confirmation(Model):
    record: str
    fact: str
    value: str | bool | int | float | None
    """The value that the person has seen, to confirm it, or another, to correct it."""


class Passage(Model):
    path: str | None
    title: str | None
    number: int | None
    """Its place in the document, from 1."""
    text: str
    score: float
    """The cosine of its vector and the question's: 1 is the same meaning, and about 0 none in common."""


@dataclass
class Knowledge:
    services: Services
    caller: Caller

    def run_enrichment(self, at: Address, source: str) -> ProjectRun:
        self._task(at, source, "enrichment")
        require_model(self.services.settings)
        return self.services.projects.runs.start(self.caller, at, "", overwrite_targets=False)

    def facts(
        self, project: str, source: str, status: Status | None, offset: int, limit: int
    ) -> list[KeptFact]:
        """A person's word, or else the model's latest. The least certain first."""
        task = self._task(Address(project), source, "enrichment")
        enrichment = task.recipe.sources[source].enrichment
        assert enrichment
        table, origin = task.kept_table(source, "facts"), quote_text(task.origin_of(source))
        names = ", ".join(map(quote_text, enrichment.facts))
        sql = f"""
            SELECT record, name, value, confidence, status, problem, confirmed_by, to_unixtime(made_at) FROM (
                SELECT *, CASE WHEN confirmed_by IS NOT NULL THEN 'confirmed'
                    WHEN problem IS NOT NULL THEN 'failed' ELSE 'unconfirmed' END AS status,
                    row_number() OVER (
                        PARTITION BY record, name ORDER BY confirmed_by IS NULL, made_at DESC
                    ) AS place
                FROM {table.sql} WHERE origin = {origin} AND name IN ({names}) AND record IS NOT NULL
            ) WHERE place = 1 {f"AND status = '{status}'" if status else ""}
            ORDER BY confidence NULLS FIRST, record, name OFFSET {offset} LIMIT {limit}"""
        try:
            rows = self.services.queries.run(self.caller, sql, "nova-governance", most_rows=limit).rows
        except SqlError as error:
            if "does not exist" in str(error):
                raise ConflictError(f"{source} has no facts yet; call run_enrichment") from None
            raise
        return [KeptFact.model_validate(dict(zip(KeptFact.model_fields, row, strict=True))) for row in rows]

    def confirm(self, project: str, source: str, given: Sequence[Confirmation]) -> None:
        caller, services = self.caller, self.services
        with services.audit.attempt(caller, "project.confirm", project, source=source[:80], facts=len(given)):
            task = self._task(Address(project), source, "enrichment")
            enrichment = task.recipe.sources[source].enrichment
            assert enrichment
            facts = []
            for index, each in enumerate(given):
                try:
                    value = entry_of(enrichment.facts, "fact", each.fact).spelt(each.value)
                except ValueError as error:
                    raise ConfigError(f"facts[{index}].value: {error}; nothing was confirmed") from None
                facts.append(review.Confirmed(each.record, each.fact, value))
            who = (caller.identity, author_of(caller))
            services.projects.sources.in_worker(review.confirm, task, source, facts, services.settings, *who)

    def search(self, project: str, source: str, question: str, limit: int) -> list[Passage]:
        caller, services = self.caller, self.services
        with services.audit.attempt(caller, "project.search", project, source=source[:80]):
            table = self._task(Address(project), source, "knowledge").kept_table(source, "passages")
            grant, _ = services.queries.subjects.grant(caller)
            request = search.Search(services.settings, caller.identity, grant, table, question, limit)
            return list(
                map(Passage.model_validate, services.projects.sources.in_worker(search.search, request))
            )

    def _task(self, at: Address, source: str, key: Literal["enrichment", "knowledge"]) -> RecipeTask:
        recipe = self.services.projects.commits.open(self.caller, at).recipe
        if getattr(entry_of(recipe.sources, "source", source), key) is None:
            raise ConflictError(
                f"the source {source} has no `{key}`; add it with update_source, or name another"
            )
        return RecipeTask(project=at.project, recipe=recipe)
