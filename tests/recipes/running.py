"""Runs a recipe in this process, and reads what it wrote without Nova's own readers."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from pyiceberg.catalog.sql import SqlCatalog

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.recipe import Recipe
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.tasks import run_task
from airflow_nova.settings import Settings

_RUNS = itertools.count()
TARGET = {"clean": {"to": {"schema": "s"}, "table": "t"}}


@dataclass
class Port:
    connections: dict = field(default_factory=dict)

    def connection(self, name):
        return self.connections[name]

    def begin(self):
        return []

    def progress(self, *report):
        pass

    table_done = finish = progress


def recipe_of(elements, *steps, **keys):
    """The source `a` feeds each element from the column of its name; `steps` are (kind, params) in a row."""
    elements = yaml.safe_load(elements) if isinstance(elements, str) else elements
    targets = keys.pop("targets", TARGET)
    nodes = {"n0": {"kind": "processing_rules", "inputs": ["a"]}}
    for index, (kind, params) in enumerate([*steps, ("structured_load", {"target": "clean"})]):
        nodes[f"n{index + 1}"] = {"kind": kind, "inputs": [f"n{index}"], "params": params}
    usual = {
        "sources": {"a": {"from": {"files": "a.*"}}},
        "elements": elements,
        "mappings": {"a": {name: name for name in elements}},
        "targets": targets,
        "nodes": nodes if steps else {},
    }
    return Recipe.model_validate(usual | keys)


def write_files(contents):
    """Text, bytes, or columns for a Parquet file."""
    folder = Settings.load().home.parent / f"files-{next(_RUNS)}"
    folder.mkdir()
    files = {name: folder / name.replace("/", "-") for name in contents}
    for name, content in contents.items():
        if isinstance(content, dict):
            pq.write_table(pa.table(content), files[name])
        else:
            files[name].write_bytes(content.encode() if isinstance(content, str) else content)
    return files


def run(recipe, contents=None, *, port=None, write_id=None, identity=MACHINE_OWNER, **task):
    about = Run(f"run-{next(_RUNS)}", datetime(2025, 5, 6, tzinfo=UTC))
    files = write_files(contents or {})
    context = TaskContext(Settings.load(), about, port or Port(), files, write_id or about.id, identity)
    return run_task(Task(name="t", recipe=RecipeTask(project="p", recipe=recipe, **task)), context)


def counts(result, target="clean"):
    assert result.error is None, result.error
    found = result.recipe.targets[target]
    return found.read, found.written, found.rejected, found.deduplicated


def rows(table="t", *columns, schema="s"):
    catalog = SqlCatalog("warehouse", uri=f"sqlite:///{Settings.load().lake_dir}/catalog.db")
    found = catalog.load_table((schema, table)).scan().to_arrow()
    return [tuple(row.values()) for row in found.select(columns or found.column_names).to_pylist()]


def rejections(*columns, source="a", schema="s"):
    return sorted(rows(f"p_{source}_invalid", "_nova_row", *columns or ("_nova_rule",), schema=schema))
