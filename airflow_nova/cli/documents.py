"""Moves single pipelines between files and a server."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from airflow_nova.cli.output import print_json_line
from airflow_nova.client import ApiError, Client
from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.document import (
    DOCUMENT_SUFFIXES,
    DocumentError,
    parse_document,
    read_document,
)
from airflow_nova.resources.bundle.loader import BUNDLE_FILE, Bundle
from airflow_nova.resources.patterns import matching
from airflow_nova.resources.pipeline import DEFAULT_TIMEOUT_MINUTES, NAMESPACE, Options
from airflow_nova.resources.yaml_text import as_yaml


def fetch_spec(client: Client, names: list[str]) -> dict[str, Any]:
    """`names` is a pipeline's name, with or without the namespace before it."""
    if len(names) > 2:
        raise ConfigError("name one pipeline")
    namespace, name = [NAMESPACE, *names][-2:]
    spec: dict[str, Any] = client.call("pipelines_spec", {"namespace": namespace, "name": name})
    document = spec["document"]
    return spec | {"document": {key: document[key] for key in ("name", "ownerGroup")} | document}


def read_documents(source: str) -> dict[str, dict[str, Any]]:
    path = Path(source)
    paths = sorted(p for p in path.iterdir() if p.suffix in DOCUMENT_SUFFIXES) if path.is_dir() else [path]
    documents = {}
    for path in paths:
        try:
            documents[str(path)] = (
                parse_document(sys.stdin.read()) if source == "-" else read_document(path)
            ).data
        except DocumentError as error:
            raise ConfigError(f"{path}:{error.line}: {error}") from None
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
    if not documents:
        raise ConfigError(f"{source} has no YAML or JSON file")
    return documents


def apply_documents(documents: dict[str, dict[str, Any]], client: Client, dry_run: bool) -> None:
    """Nothing is written unless every document is accepted."""
    # A document says everything: what it leaves out is removed, not kept.
    bodies = {file: {"description": None, "trigger": None} | document for file, document in documents.items()}
    verdicts = {file: _validate(client, body) for file, body in bodies.items()}
    refusals = [
        f"{file}: {verdict['errors'][0]['message']}"
        for file, verdict in verdicts.items()
        if not verdict["ok"]
    ]
    for file, body in bodies.items():
        if not (verdict := verdicts[file])["ok"]:
            continue
        action = verdict["action"]
        line = {"action": f"{action}d", "name": body["name"]} | (
            {"modified": True} if "modified" in verdict else {}
        )
        if dry_run or refusals:
            line |= {"action": f"would-{action}"} | (
                {"changes": verdict["changes"]} if action == "update" else {}
            )
            line |= {"nextRuns": verdict["nextRuns"]} if verdict["nextRuns"] else {}
        else:
            path = {"namespace": NAMESPACE, "name": body["name"]} if action == "update" else {}
            client.call(f"pipelines_{action}", path, body=body)
        print_json_line(line)
    if refusals:
        raise ConfigError("\n".join([*refusals, "nothing was changed"]))


def _validate(client: Client, body: dict[str, Any]) -> dict[str, Any]:
    try:
        verdict: dict[str, Any] = client.call("pipelines_validate", body=body)
    except ApiError as error:
        if error.status != 422:
            raise
        return {"ok": False, "errors": [{"message": error.message}]}
    return verdict


def generate(bundle: Bundle, spec: dict[str, Any]) -> None:
    """Write a server's pipeline into a bundle, whose next deploy takes it over."""
    document, group = spec["document"], bundle.spec.bundle.owner_group
    name = document["name"]
    if not spec["editable"]:
        raise ConfigError(f"{name} is managed elsewhere or has several tasks; `nova export` prints it")
    if document.pop("ownerGroup") != group:
        raise ConfigError(f"{name} does not belong to this bundle's group, {group}")
    defaults = Options(timeout_minutes=DEFAULT_TIMEOUT_MINUTES).model_dump()
    if options := {key: value for key, value in document.pop("options").items() if value != defaults[key]}:
        document["options"] = options
    if (sql := document.pop("sql", None)) is not None:
        document["sqlFile"] = f"sql/{name}.sql"
    add_files(bundle, name, as_yaml(document), sql)


def add_files(bundle: Bundle, name: str, resource: str, sql: str | None = None) -> None:
    files = {} if sql is None else {f"sql/{name}.sql": ("files", bundle.spec.files, sql + "\n")}
    files[f"resources/{name}.yaml"] = ("include", bundle.spec.include, resource)
    for path, (key, patterns, _) in files.items():
        if (bundle.root / path).exists():
            raise ConfigError(f"{path} exists already; move it away first")
        if not any(matching(pattern, [path]) for pattern in patterns):
            raise ConfigError(f"`{key}` in {BUNDLE_FILE} would not match {path}; add a pattern for it")
    for path, (_, _, text) in files.items():
        (bundle.root / path).parent.mkdir(exist_ok=True)
        (bundle.root / path).write_text(text, encoding="utf-8")
