"""Takes one target of a bundle to its server."""

from __future__ import annotations

import subprocess
import time
from functools import cached_property
from pathlib import Path

from airflow_nova.cli.change_report import report
from airflow_nova.cli.output import complain
from airflow_nova.cli.project_uploads import as_project
from airflow_nova.cli.uploads import Uploads
from airflow_nova.client import Client
from airflow_nova.errors import NovaError
from airflow_nova.resources.bundle.loader import Bundle, ResolvedTarget
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.deploy import (
    DeployOutcome,
    DeployRequest,
    DeployScope,
    LoadPreviewRequest,
    LoadState,
    TablePreview,
)
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.pipeline import Pipeline

# Without any pipeline loading in this time, the deploy stops waiting.
_LOAD_SECONDS = 30


class Deployer:
    def __init__(
        self, folder: Path, target: str | None, accept_drift: bool = False, client: Client | None = None
    ) -> None:
        self._client = client
        self._bundle = Bundle(folder)
        self._target = self._bundle.target_name(target)
        header, options = self._bundle.spec.bundle, self._bundle.spec.targets[self._target]
        self._host = options.host
        self._scope = DeployScope(
            bundle=header.name,
            target=self._target,
            mode=options.mode,
            owner_group=header.owner_group,
            block_drift=options.drift == "block" and not accept_drift,
        )
        self._uploads = Uploads(header.owner_group)

    @cached_property
    def client(self) -> Client:
        return self._client or Client(self._host)

    @cached_property
    def resolved(self) -> ResolvedTarget:
        # First under any name, so that a broken bundle is reported without a server.
        self._bundle.resolve([self._target], "u")
        [resolved] = self._bundle.resolve([self._target], self.client.me()["user"])
        for warning in self._bundle.warnings:
            complain(f"warning: {warning}")
        return resolved

    def plan(self, prune: bool, diff: bool) -> None:
        request = self._request(prune)
        outcome = self._send("bundles_plan", request)
        accepted = {change.name for change in outcome.changes}
        loads = {
            name: {
                task.name: self._preview(task.ingest, pipeline)
                for task in pipeline.tasks
                if task.ingest and not task.source_code
            }
            for pipeline in self.resolved.pipelines
            if (name := self.resolved.deployed_name(pipeline.header.name)) in accepted
        }
        report(outcome, request.pipelines, applied=False, diff=diff, loads=loads)

    def deploy(self, prune: bool = False, diff: bool = False) -> None:
        request = self._request(prune)
        self._uploads.send(self.client)
        report(self._send("bundles_deploy", request), request.pipelines, applied=True, diff=diff)
        self._wait_until_loaded()

    def roll_back(self) -> None:
        report(self._send("bundles_rollback", self._scope), [], applied=True)
        self._wait_until_loaded()

    def destroy(self, confirmed: bool) -> None:
        request = DeployRequest(**dict(self._scope), pipelines=[], prune=True)
        report(self._send("bundles_deploy" if confirmed else "bundles_plan", request), [], applied=confirmed)

    def summary(self) -> list[LoadState]:
        states = self.client.call("bundles_summary", query=self._scope.model_dump())
        return [LoadState.model_validate(state) for state in states]

    def _request(self, prune: bool) -> DeployRequest:
        deployed = [
            (pipeline, self._uploads.add(pipeline))
            for pipeline in map(self.resolved.as_deployed, self.resolved.pipelines)
        ]
        return DeployRequest(
            **dict(self._scope),
            pipelines=[
                Pipeline(**dict(each.header), tasks=each.tasks, files=files)
                for each, files in deployed
                if not each.is_project
            ],
            projects=[as_project(each, files) for each, files in deployed if each.is_project],
            policies=self.resolved.policies,
            revision=_git_revision(self._bundle.root),
            connections=self._bundle.spec.requires.connections,
            prune=prune,
        )

    def _preview(self, ingest: Ingest, pipeline: BundlePipeline) -> list[TablePreview]:
        """A source that cannot be read now does not stop a deploy, so it does not stop a plan."""
        try:
            if ingest.source.connection is None:
                from airflow_nova.runtime.ingest.preview import preview_load

                return list(preview_load(ingest, None, pipeline.files))
            request = LoadPreviewRequest(owner_group=self._scope.owner_group, ingest=ingest)
            tables = self.client.call(
                "bundles_preview_load", body=request.model_dump(mode="json", exclude_defaults=True)
            )
        except NovaError as error:
            complain(f"warning: {pipeline.header.name}: {error}")
            return []
        return [TablePreview.model_validate(table) for table in tables]

    def _send(self, operation: str, body: DeployScope) -> DeployOutcome:
        answer = self.client.call(operation, body=body.model_dump(mode="json", exclude_defaults=True))
        return DeployOutcome.model_validate(answer)

    def _wait_until_loaded(self) -> None:
        waiting, deadline = None, 0.0
        while True:
            states = self.summary()
            still_waiting = [state.name for state in states if not state.loaded and not state.error]
            if still_waiting != waiting:
                waiting, deadline = still_waiting, time.monotonic() + _LOAD_SECONDS
            if not still_waiting or time.monotonic() > deadline:
                break
            # Asking takes CPU from the parsing that is being waited for.
            time.sleep(min(0.1 + len(still_waiting) / 100, 2))
        if errors := [f"{state.name}: {state.error}" for state in states if state.error]:
            raise NovaError("\n".join(errors))
        if still_waiting:
            complain(f"warning: Airflow has not loaded {still_waiting[0]} yet; is its DAG processor running?")


def _git_revision(folder: Path) -> str | None:
    def git(*arguments: str) -> str:
        return subprocess.run(
            ["git", *arguments], cwd=folder, capture_output=True, text=True, check=True
        ).stdout

    try:
        return git("rev-parse", "HEAD").strip() + ("-dirty" if git("status", "--porcelain", ".") else "")
    except (OSError, subprocess.CalledProcessError):
        return None
