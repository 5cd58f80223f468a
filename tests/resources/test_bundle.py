import jsonschema
import pytest
import yaml

from airflow_nova.cli.demo import EXAMPLE
from airflow_nova.resources.bundle.editor_schema import editor_schema
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.bundle.report import BundleError
from tests.support.bundles import write_bundle


def resolve(folder, target="dev", user="Ada L."):
    return Bundle(folder).resolve([target], user)[0]


def faults(folder):
    with pytest.raises(BundleError) as caught:
        bundle = Bundle(folder)
        bundle.resolve(list(bundle.spec.targets), "ada")
    return [str(fault) for fault in caught.value.faults]


BROKEN = """\
name: Shop
schedule: {cron: "61 * * * *", timezone: Europe/Berlln}
optons: {retries: 2}
tasks:
  - name: a
    sql: SELECT ${params.nope}
    dependOn: [b]
  - name: b
    sqlFile: sql/b.sql
    dependsOn: [load, c]
  - name: load
    ingest: {from: {files: "data/*.csv"}, to: {schema: x}, write: merge}
  - name: d
    notebook: {file: missing.ipynb}
  - name: a
    sql: DROP TABLE x.y
    into: {table: gold.t}
"""


def test_every_problem_is_reported_in_one_pass(tmp_path):
    write_bundle(
        tmp_path,
        [BROKEN, "name: [x\nsql: 1", {"name": "ok", "sql": "SELECT 1"}],
        {"sql/b.sql": "SELECT 1,\nFROM FROM"},
    )
    expected = [
        "resources/p0.yaml:1: name: found 'Shop'; use 1 to 40 lower-case",
        "resources/p0.yaml:2: schedule.cron: the cron's minute field has '61'",
        "resources/p0.yaml:2: schedule.timezone: unknown timezone 'Europe/Berlln'",
        "resources/p0.yaml:3: optons: unknown key; did you mean options?",
        "resources/p0.yaml:6: tasks[0].sql: unknown placeholder ${params.nope}",
        "resources/p0.yaml:7: tasks[0].dependOn: unknown key; did you mean dependsOn?",
        "resources/p0.yaml:9: tasks[1].sqlFile: sql/b.sql is not among the bundle's files",
        "resources/p0.yaml:10: tasks[1].dependsOn[1]: no task is named c",
        "resources/p0.yaml:12: tasks[2].ingest: `write: merge` needs `replication: cdc`",
        "resources/p0.yaml:14: tasks[3].notebook.file: the bundle has no file missing.ipynb",
        "resources/p0.yaml:15: tasks[4].name: two tasks are named a",
        "resources/p0.yaml:16: tasks[4].sql: `into` needs a query",
        "resources/p0.yaml:17: tasks[4].into.table: 'gold.t' is not a table name",
        "resources/p1.yaml:2: not valid YAML",
    ]
    found = faults(tmp_path)
    assert [fault[: len(start)] for fault, start in zip(found, expected, strict=False)] == expected
    assert len(found) == len(expected)


LAUGHS = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{new}: &{new} [{','.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
ONE_FAULT = {
    "name: a\nsql: SELECT 1\nname: b": "3: the key name appears twice",
    "name: a\nsql: SELECT 1; SELECT 2": "2: sql: ",
    "name: a\nsql: SELECT '${run.start}'": "the pipeline needs a schedule",
    "name: a\nsql: SELECT '${var.x}'": "declare x under variables",
    "name: a\nownerGroup: other\nsql: SELECT 1": "the bundle belongs to data",
    "name: a\nschedule: {cron: 0 0 30 2 *}\nsql: SELECT 1": "no date matches",
    "name: a": "tasks: give a list",
    "name: a\ntasks: [5]": "tasks[0]: found '5'",
    "name: a\ntasks: [{name: t}]": "give exactly one of",
    "name: a\ntasks: [{name: t, ingest: {from: {files: ../*.csv}, to: {schema: s}}}]": "without `..`",
    "name: a\ntasks: [{name: t, ingest: {from: {files: '*.csv'}, to: {schema: s}}}]": "no file matches *.csv",
    "name: a\ntasks: [{name: t, ingest: {from: {connection: c}, to: {schema: s}, tables: "
    "{'*': {exclude: [zip]}, people: {}}}}]": "people does not take the `exclude`",
    "name: a\nsql: SELECT '${params.n}', '${params.m}'": "n under params, and also ${params.m}",
    "name: a\nnotebook: {file: bundle.yaml}": "not an nbformat 4 notebook",
    f"name: {'a' * 39}\nsql: SELECT 1": "over 40 characters",
    "": "should hold keys with values",
    "a: &a [*a]": "expands to over",
    LAUGHS: "expands to over",
    "- " * 100_000: "nested more than 32 deep",
}


@pytest.mark.parametrize(("text", "expected"), ONE_FAULT.items(), ids=range(len(ONE_FAULT)))
def test_one_fault(tmp_path, text, expected):
    [fault] = faults(write_bundle(tmp_path, [text]))
    assert expected in fault


def test_a_fault_in_a_sql_file_names_that_file_and_its_line(tmp_path):
    write_bundle(tmp_path, ["name: a\nsqlFile: a.sql"], {"a.sql": "SELECT 1\nFROM FROM"}, files=["a.sql"])
    [fault] = faults(tmp_path)
    assert fault.startswith("resources/p0.yaml:2: sqlFile: a.sql: line 2:")


def test_faults_of_the_bundle_file(tmp_path):
    targets = {"prod": {"mode": "production", "variables": {"regoin": "x"}}}
    pipelines = [{"name": "a", "sql": "SELECT '${var.region}'"}] * 2
    write_bundle(tmp_path, pipelines, targets=targets, variables={"region": {}})
    (tmp_path / "resources" / "link.yaml").symlink_to("p0.yaml")
    assert any("link.yaml is a symlink" in fault for fault in faults(tmp_path))
    (tmp_path / "resources" / "link.yaml").unlink()
    found = "\n".join(faults(tmp_path))
    for expected in (
        "runAs: pipeline-data",
        "did you mean region?",
        "no value in the target prod",
        "also defines a",
    ):
        assert expected in found


def test_values_stay_as_written_and_variables_stay_text(tmp_path):
    pipeline = """\
name: a
params: {day: 2025-05-06, zip: 0042, flag: no, note: ${var.note}}
options: {retries: ${var.retries}}
schedule: {cron: 0 3 * * *}
sql: SELECT '${var.note}' AS note FROM ${var.schema}.t -- ${var.unset}
"""
    variables = {
        "note": {"default": "it's: {a}"},
        "retries": {"default": 3},
        "schema": {"default": "dev_${var.user}"},
    }
    resolved = resolve(write_bundle(tmp_path, [pipeline], variables=variables))
    [written] = resolved.pipelines
    assert written.header.params == {"day": "2025-05-06", "zip": "0042", "flag": "no", "note": "it's: {a}"}
    assert written.header.options.retries == 3
    assert written.tasks[0].sql == "SELECT 'it''s: {a}' AS note FROM dev_ada_l.t -- ${var.unset}"
    deployed = resolved.as_deployed(written).header
    assert (deployed.name, deployed.schedule.enabled) == ("dev-ada-l-a", False)


def test_files_saved_on_windows(tmp_path):
    write_bundle(
        tmp_path,
        ["\ufeffname: a\r\nsqlFile: a.sql\r\n"],
        {"a.sql": "\ufeffSELECT 1;\r\n-- done\r\n"},
        files=["a.sql"],
    )
    assert resolve(tmp_path).pipelines[0].tasks[0].sql == "SELECT 1;\n-- done"


def test_anchors_share_keys(tmp_path):
    text = "name: a\ntasks:\n- &t {name: x, sql: SELECT 1}\n- {<<: *t, name: y}"
    tasks = resolve(write_bundle(tmp_path, [text])).pipelines[0].tasks
    assert [(task.name, task.sql) for task in tasks] == [("x", "SELECT 1"), ("y", "SELECT 1")]


def test_a_thousand_tasks(tmp_path):
    tasks = [
        {"name": f"t{n}", "sql": f"SELECT * FROM s.t{n}", "into": {"table": f"warehouse.s.t{n + 1}"}}
        for n in range(1000)
    ]
    assert resolve(write_bundle(tmp_path, [{"name": "a", "tasks": tasks}])).pipelines[0].plan.upstream[
        "t999"
    ] == ["t998"]


@pytest.mark.parametrize(("kind", "file"), [("bundle", "bundle.yaml"), ("pipeline", "resources/shop.yaml")])
def test_the_editor_schema_takes_the_example_and_not_a_typo(kind, file):
    document = yaml.safe_load((EXAMPLE / file).read_text())
    jsonschema.validate(document, editor_schema(kind))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"shedule": {}}, editor_schema(kind))
