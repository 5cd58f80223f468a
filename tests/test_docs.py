"""The manual's examples that need no server. tests/server/test_manual.py runs others."""

import ast
import json
import re
from configparser import ConfigParser
from dataclasses import fields

import pytest
import typer.main
import yaml

from airflow_nova.cli.main import app
from airflow_nova.resources.bundle.document import parse_document
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.custom_resource_kinds import read_resource
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.settings import Settings
from tests.support.bundles import notebook, write_bundle
from tests.support.manual import PAGES, ROOT, blocks, commands, prose

NOVA = typer.main.get_command(app)
LOAD = {"from": {"connection": "shop"}, "to": {"schema": "bronze"}}
FILES = {
    "data/customers.csv": "",
    "docs/handbook.md": "",
    "notebooks/report.ipynb": notebook(),
    "sources/tracker.py": "",
    "sql/revenue.sql": "SELECT 1 AS day",
}
every_page = pytest.mark.parametrize("page", PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in prose("README.md")] == []


def subcommand(words):
    command = NOVA
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@every_page
def test_commands_are_as_nova_takes_them(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("export.ipynb", "report.sql"):
        (tmp_path / name).touch()
    for words in commands(page):
        command, arguments = subcommand(words)
        command.make_context("nova", arguments)
    for mention in re.findall(r"`nova\s([^`]+)`", prose(page)):
        # Of `add|remove`, the first.
        command, _ = subcommand(re.sub(r"\\?\|\S+", "", mention).split())
        options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {*re.findall(r"(?<![\w-])--?[a-z][a-z-]*", mention)} <= {*options, "--help"}, mention


@every_page
def test_settings_are_novas(page, settings):
    assert {*re.findall(r"`\[nova\]\s(\w+)`", prose(page))} <= {field.name for field in fields(Settings)}
    for text in blocks(page, "ini"):
        config = ConfigParser(allow_no_value=True)
        config.read_string(text)
        if "nova" in config:
            assert Settings.load(config["nova"]) != settings


@every_page
def test_python_and_json_parse(page):
    for text in blocks(page, "python"):
        ast.parse(text)
    for text in blocks(page, "json"):
        json.loads(text)


def as_resource(example):
    """A whole file of a bundle, around an example that may be a part of one."""
    match example:
        case {"name": _}:
            return example
        case {"tasks": _} | {"workers": _}:
            return {"name": "example", "tasks": [{"name": "load", "ingest": LOAD}]} | example
        case list():
            return as_resource({"tasks": example})
        case {"ingest": _}:
            return as_resource([{"name": "load"} | example])
        case {"from": _} | {"to": _}:
            return as_resource({"ingest": LOAD | example})
        case {"config": _}:
            return as_resource({"from": LOAD["from"] | example})
    recipe = yaml.safe_load(blocks("docs/recipes.md", "yaml")[0])
    match example:
        case {"phone": _}:
            return recipe | {"elements": recipe["elements"] | example}
        case {"sources": sources}:
            return recipe | {"sources": recipe["sources"] | sources}
    return recipe | example


def resolved(folder, examples):
    [target] = Bundle(write_bundle(folder, examples, FILES, files=["sql/*.sql"])).resolve(["prod"], "ada")
    return target


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ("README.md", "docs/dagster.md")])
def test_yaml_is_valid(page, tmp_path):
    for text in (each for block in blocks(page, "yaml") for each in block.split("---\n")):
        example = parse_document(f"example:\n{re.sub('(?m)^', '  ', text)}").data["example"]
        if "apiVersion" in example:
            resource = read_resource(example)
            if hasattr(resource, "as_pipeline"):
                Pipeline.model_validate(resource.as_pipeline())
        elif "bundle" not in example:
            target = resolved(tmp_path, [as_resource(example)])
            assert target.pipelines or target.policies


def test_the_example_bundle_is_valid(tmp_path):
    descriptor, pipeline = blocks("docs/bundles.md", "yaml")
    write_bundle(tmp_path, [pipeline, *blocks("README.md", "yaml")], FILES)
    (tmp_path / "bundle.yaml").write_text(descriptor)
    [target] = Bundle(tmp_path).resolve(["prod"], "ada")
    assert target.pipelines[0].plan.upstream == {"load": [], "revenue": ["load"], "checks": ["revenue"]}


def test_the_sql_runs(nova):
    merge, create, history = blocks("docs/sql.md", "sql")
    nova.seed("gold.customers", [{"id": 1, "email": "old"}, {"id": 2, "email": "gone"}])
    nova.seed("silver.changes", [{"id": n, "email": "new", "is_deleted": n == 2} for n in (1, 2, 3)])
    nova.sql(merge)
    assert nova.rows("gold.customers") == [{"id": 1, "email": "new"}, {"id": 3, "email": "new"}]
    nova.sql(create)
    assert nova.rows("gold.events") == []

    for total in (1, 2):
        nova.seed("gold.revenue", [{"total": total}])
    snapshots, by_version, by_time, rollback = history.splitlines()
    example_id, first_id = re.search(r"\d+", rollback)[0], str(nova.sql(snapshots)[0]["snapshot_id"])
    assert nova.sql(by_version.replace(example_id, first_id)) == [{"total": 1}]
    assert nova.sql(by_time.replace("'1' DAY", "'0' DAY")) == [{"total": 2}]
    nova.sql(rollback.replace(example_id, first_id))
    assert nova.rows("gold.revenue") == [{"total": 1}]


def test_python_reads_the_lake(nova):
    nova.seed("gold.revenue", [{"total": 5}])
    nova.connect("crm", "rest-api://?baseUrl=https://crm.example.com&token=abc")
    names = {"nova_home": Settings.load().home}
    exec("".join([*blocks("docs/lake.md", "python"), *blocks("docs/notebooks.md", "python")]), names)
    assert names["catalog"].list_tables("gold") == [("gold", "revenue")]
    assert (names["revenue"].to_dicts(), names["token"]) == ([{"total": 5}], "abc")
