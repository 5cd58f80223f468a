"""Reads and validates a bundle, offline."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.models import BundleFile, PolicyFile, StreamFile, Target
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline, PipelineReader
from airflow_nova.resources.bundle.project_file import read_project
from airflow_nova.resources.bundle.report import BundleError, Fault, SourceFile
from airflow_nova.resources.bundle.variables import Variables, user_slug
from airflow_nova.resources.patterns import find_files
from airflow_nova.resources.pipeline import MAX_NAME_LENGTH
from airflow_nova.resources.policy import TablePolicy
from airflow_nova.resources.problems import Problem, closest

BUNDLE_FILE = "bundle.yaml"
_KINDS = ("Pipeline", "StreamApp", "Project", "Policy")


def development_prefix(user: str) -> str:
    return f"dev-{user_slug(user, '-')}-"


@dataclass(frozen=True)
class ResolvedTarget:
    name: str
    target: Target
    user: str
    pipelines: list[BundlePipeline]
    """Under the names that their files give."""
    policies: list[TablePolicy]

    def deployed_name(self, name: str) -> str:
        return development_prefix(self.user) + name if self.target.mode == "development" else name

    def as_deployed(self, pipeline: BundlePipeline) -> BundlePipeline:
        header = pipeline.header
        changes: dict[str, object] = {"name": self.deployed_name(header.name)}
        for key, start in (("schedule", header.schedule), ("trigger", header.trigger)):
            if start and self.target.mode == "development":
                # Off, not gone: `${run.date}` must mean the same day as in production.
                changes[key] = start.model_copy(update={"enabled": False})
        return replace(pipeline, header=header.model_copy(update=changes))


def _claim(files_by_name: dict[str, str], name: str, source: SourceFile) -> None:
    if files_by_name.setdefault(name, source.name) != source.name:
        raise ConfigError(f"{files_by_name[name]} also defines {name}; rename one")


class Bundle:
    def __init__(self, root: Path) -> None:
        if not (root / BUNDLE_FILE).is_file():
            raise ConfigError(
                f"{root} has no {BUNDLE_FILE}; name a bundle's folder, or run `nova bundle init`"
            )
        self.root = root
        self._faults: set[Fault] = set()
        self._used_variables: set[str] = set()
        self._source = SourceFile(BUNDLE_FILE, root / BUNDLE_FILE, self._faults)
        data = self._source.document.data
        spec = None if data is None else self._source.parse(BundleFile, data)
        if spec is None:
            raise BundleError(self._faults)
        self.spec: BundleFile = spec
        self.listed_files = self._find("files", spec.files)
        included = self._find("include", spec.include)
        included.pop(BUNDLE_FILE, None)
        self._pipeline_files = [SourceFile(name, path, self._faults) for name, path in included.items()]

    def target_name(self, wanted: str | None) -> str:
        """`wanted`, or the first development target."""
        targets = self.spec.targets
        if wanted is None:
            wanted = next((name for name, target in targets.items() if target.mode == "development"), None)
        if wanted is None:
            raise ConfigError(f"the bundle has no development target; choose with -t: {', '.join(targets)}")
        if wanted not in targets:
            raise ConfigError(f"the bundle has no target {wanted}; {closest(wanted, targets)}")
        return wanted

    def resolve(self, names: list[str], user: str) -> list[ResolvedTarget]:
        """Raises BundleError with every fault of the bundle under these targets."""
        resolved = [self._resolve(name, user) for name in names]
        if self._faults:
            raise BundleError(self._faults)
        return resolved

    @property
    def warnings(self) -> list[str]:
        unused = (name for name in self.spec.variables if name not in self._used_variables)
        return [f"the variable {name} is declared and never used" for name in unused]

    def _find(self, key: str, patterns: list[str]) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for index, pattern in enumerate(patterns):
            with self._source.at(key, index):
                if not (found := find_files(self.root, pattern)):
                    raise ConfigError(f"no file matches {pattern}; correct or remove the pattern")
                files |= found
        return files

    def _resolve(self, name: str, user: str) -> ResolvedTarget:
        target, group = self.spec.targets[name], self.spec.bundle.owner_group
        if target.mode == "production" and not re.fullmatch(
            rf"pipeline-{re.escape(group)}(-.+)?", target.run_as or ""
        ):
            message = f"a production target runs as its group's principal; write `runAs: pipeline-{group}`"
            self._source.report(Problem(("targets", name, "runAs"), message))
        variables = self._variables(name, user)
        resolved = ResolvedTarget(name, target, user, [], [])
        files_by_name: dict[str, str] = {}
        for source in self._pipeline_files:
            if source.document.data is None:
                continue
            data = variables.fill(source.document.data, source)
            if data.get("kind") == "Policy":
                if policy := source.parse(PolicyFile, data):
                    resolved.policies.append(TablePolicy.model_validate(policy.model_dump(exclude={"kind"})))
                    with source.at("name"):
                        _claim(files_by_name, f"the policy {policy.name}", source)
                continue
            if (pipeline := self._pipeline(data, source, variables)) is None:
                continue
            resolved.pipelines.append(pipeline)
            with source.at("name"):
                written = pipeline.header.name
                if written:
                    _claim(files_by_name, written, source)
                if len(deployed := resolved.deployed_name(written)) > MAX_NAME_LENGTH:
                    raise ConfigError(
                        f"it deploys as {deployed}, over {MAX_NAME_LENGTH} characters; shorten it"
                    )
        self._used_variables |= variables.used
        return resolved

    def _pipeline(
        self, data: dict[str, Any], source: SourceFile, variables: Variables
    ) -> BundlePipeline | None:
        group = self.spec.bundle.owner_group
        reader = PipelineReader(source, self.root, group, self.listed_files, variables)
        match data.get("kind", "Pipeline"):
            case "StreamApp" if "apiVersion" in data:
                from airflow_nova.resources.custom_resource import StreamResource

                resource = source.parse(StreamResource, data)
                return reader.read(resource.as_pipeline()) if resource else None
            case "StreamApp":
                stream = source.parse(StreamFile, data)
                return reader.read(stream.as_pipeline(stream.name)) if stream else None
            case "Project":
                return read_project(data, source, self.root, group)
            case "Pipeline":
                data.pop("kind", None)
                return reader.read(data)
            case kind:
                source.report(Problem(("kind",), f"found {str(kind)[:80]!r}; {closest(str(kind), _KINDS)}"))
                return None

    def _variables(self, target: str, user: str) -> Variables:
        declared, given = self.spec.variables, self.spec.targets[target].variables
        defaults = {name: v.default for name, v in declared.items() if v and v.default is not None}
        # Underscores, so that the name can be part of a schema's.
        slug = user_slug(user, "_")
        values = {name: value.replace("${var.user}", slug) for name, value in (defaults | given).items()}
        values.setdefault("user", slug)
        for name in given.keys() - declared.keys():
            message = f"this variable is not declared under `variables`; {closest(name, declared)}"
            self._source.report(Problem(("targets", target, "variables", name), message))
        for name in declared.keys() - values.keys():
            message = f"it has no value in the target {target}; give it a default, or a value there"
            self._source.report(Problem(("variables", name), message))
            values[name] = "x"  # Reported once here, rather than at each use.
        return Variables(values)
