"""The bundle that `nova bundle init` writes."""

import json
from pathlib import Path
from string import Template

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.editor_schema import editor_schema
from airflow_nova.resources.bundle.loader import BUNDLE_FILE
from airflow_nova.resources.bundle.models import BundleHeader
from airflow_nova.resources.bundle.variables import user_slug
from airflow_nova.resources.problems import validated

_BUNDLE = """\
# yaml-language-server: $$schema=.nova/bundle.schema.json
bundle:
  name: $name
  ownerGroup: $group

variables:
  schema:
    description: Where the pipelines write.

include: [resources/*.yaml]
files: [sql/*.sql]

targets:
  dev:
    mode: development
    variables:
      schema: dev_$${var.user}
  prod:
    mode: production
    runAs: pipeline-$group
    variables:
      schema: $schema
"""
_PIPELINE = """\
# yaml-language-server: $schema=../.nova/pipeline.schema.json
name: daily
schedule: {cron: "0 3 * * *", timezone: UTC}
params:
  greeting: hello
tasks:
  - name: summary
    sqlFile: sql/daily.sql
    # A rerun of one day replaces that day's rows and no others.
    into:
      table: warehouse.${var.schema}.daily
      where: day = DATE '${run.date}'
  - name: checks
    quality:
      - table: warehouse.${var.schema}.daily
        unique: [day]
"""
_SQL = "SELECT DATE '${run.date}' AS day, '${params.greeting}' AS greeting\n"


def write_starter(folder: Path, name: str | None, group: str) -> None:
    name = name or user_slug(folder.resolve().name, "-")
    validated(BundleHeader, {"name": name, "ownerGroup": group})
    schema = name.replace("-", "_") if name[0].isalpha() else "_" + name.replace("-", "_")
    files = {
        BUNDLE_FILE: Template(_BUNDLE).substitute(name=name, group=group, schema=schema),
        "resources/daily.yaml": _PIPELINE,
        "sql/daily.sql": _SQL,
        **{f".nova/{kind}.schema.json": json.dumps(editor_schema(kind)) for kind in ("bundle", "pipeline")},
    }
    if existing := next((relative for relative in files if (folder / relative).exists()), None):
        raise ConfigError(f"{folder / existing} exists already; choose another folder")
    try:
        for relative, text in files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_text(text, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write {error.filename}: {error.strerror}") from None
