from datetime import date
from decimal import Decimal
from importlib.resources import files

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from airflow_nova.governance.access import Identity
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.catalogs import write_catalogs
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.catalog import Catalog, Grant
from airflow_nova.resources.object_keys import digest_of, file_key
from airflow_nova.resources.recipe import Recipe, library
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.runtime import lakehouse
from airflow_nova.runtime.context import open_engine
from airflow_nova.runtime.recipe.flow import Flow
from airflow_nova.runtime.recipe.inspection import compile_problems
from tests.recipes.running import TARGET, Port, counts, recipe_of, rejections, rows, run

NUMBERS = "{x: {type: integer}, y: {type: integer}}"


def test_rejected_rows_keep_their_original_values_and_the_next_run_replaces_them():
    recipe = recipe_of(
        "{id: {type: bigint}, mail: {rules: [email]}, code: {}}",
        mappings={"a": {"ID": "id", "e_mail": "mail", "Code": "code"}},
    )
    text = "ID,E-Mail,Code,#\n1, A@Example.com ,1.50,p\n2, nope ,2.5,q\nx,also no,3,r\n"
    result = run(recipe, {"a.csv": text}, commit="c0ffee")
    assert (counts(result), result.recipe.commit) == ((3, 1, 2, 0), "c0ffee")
    assert rows() == [(1, "a@example.com", "1.50")]
    assert rejections("id", "e_mail", "column", "_nova_element", "_nova_rule", "_nova_reason") == [
        (2, "2", " nope ", "q", "mail", "email", "is not an email address"),
        (3, "x", "also no", "r", "id", "type", "is not exactly a value of the type bigint"),
    ]
    assert counts(run(recipe, {"a.csv": "ID,E-Mail,Code\n"})) == (0, 0, 0, 0)
    assert (rows(), rejections()) == ([], [])


def test_a_run_that_rejects_everything_leaves_the_target_alone():
    recipe = recipe_of("x: {type: integer}")
    run(recipe, {"a.csv": "x\n1\n"})
    result = run(recipe, {"a.csv": "x\none\n"})
    assert ("every row was rejected" in result.error, result.retryable) == (True, False)
    assert (rows(), rejections()) == ([(1,)], [(1, "type")])


def test_a_missing_column_is_named():
    for element in ("amount: {}", "amount: {type: integer}"):
        error = run(recipe_of(element), {"a.csv": "amonut\n1\n"}).error
        assert all(word in error for word in ("mapping", "'amount'", "amonut"))


def test_two_sources_and_two_targets_each_keep_their_own_account():
    recipe = recipe_of(
        NUMBERS,
        sources={name: {"from": {"files": f"{name}.csv"}} for name in "ab"},
        mappings={"a": {"x": "x", "y": "y"}, "b": {"number": "x"}},
        targets=TARGET | {"every": {"to": {"schema": "s"}, "table": "every"}},
        nodes={
            "r": {"kind": "processing_rules", "inputs": ["a", "b"]},
            "c": {
                "kind": "cross_field_rules",
                "inputs": ["r"],
                "params": {"rules": {"k": "10 / x > coalesce(y, 1)"}},
            },
            "d": {"kind": "deduplication", "inputs": ["c"], "params": {"key": ["x"], "orderBy": "y"}},
            "s1": {"kind": "structured_load", "inputs": ["d"], "params": {"target": "clean"}},
            "s2": {"kind": "structured_load", "inputs": ["r"], "params": {"target": "every"}},
        },
    )
    result = run(recipe, {"a.csv": "x,y\n1,5\n1,3\n5,2\n,1\nq,1\n", "b.csv": "number\n1\n0\n2\n"})
    assert (counts(result), counts(result, "every")) == ((8, 3, 3, 2), (8, 7, 1, 0))
    assert rows() == [(1, 3), (None, 1), (2, None)]
    assert rejections("_nova_node", "x") == [(3, "c", "5"), (5, "r", "q")]
    assert rejections("number", "_nova_reason", source="b") == [(2, 0, "the rule could not process this row")]


def test_bindings_fan_out_by_a_source_field():
    by_kind = {"by": "Kind", "cases": {"home": {"column": "home_phone"}, "fax": {"table": "faxes"}}}
    recipe = recipe_of(
        {
            "id": {"type": "integer", "bindings": {"clean": {"table": "people", "column": "person"}}},
            "phone": {"bindings": {"clean": {"table": "people", "fanOut": by_kind}}},
            "unbound": {},
        },
        targets={"clean": {"to": {"schema": "s"}}},
    )
    result = run(recipe, {"a.csv": "id,phone,unbound,Kind\n1,p1,u, home\n2,p2,u,fax\n3,p3,u,\n"})
    assert counts(result) == (3, 3, 0, 0)
    assert rows("people", "person", "phone", "home_phone") == [
        (1, None, "p1"),
        (2, None, None),
        (3, "p3", None),
    ]
    assert rows("faxes") == [("p2",)]
    run(recipe, {"a.csv": "id,phone,unbound,Kind\n1,p1,u,home\n"})
    assert rows("faxes") == []


def test_appends_happen_once_a_run_and_upserts_need_sound_keys():
    appending = recipe_of(NUMBERS, targets={"clean": TARGET["clean"] | {"write": "append"}})
    for write_id in ("one", "one", "two"):
        assert counts(run(appending, {"a.csv": "x,y\n1,1\n"}, write_id=write_id)) == (1, 1, 0, 0)
    assert rows() == [(1, 1)] * 2
    upserting = recipe_of(
        NUMBERS, targets={"clean": TARGET["clean"] | {"table": "u", "write": "upsert", "key": ["x"]}}
    )
    run(upserting, {"a.csv": "x,y\n1,1\n2,1\n"})
    run(upserting, {"a.csv": "x,y\n2,2\n3,2\n"})
    assert "repeat the key" in run(upserting, {"a.csv": "x,y\n1,8\n1,9\n"}).error
    assert "lacks its key" in run(upserting, {"a.csv": "x,y\n1,8\n,9\n"}).error
    assert sorted(rows("u")) == [(1, 1), (2, 2), (3, 2)]


def test_a_lake_source_is_looked_up_and_its_columns_are_traced(settings):
    rates = "(' 1', 'a', 2.5), ('1', 'b', 9.0), ('2', 'a', 3.0), ('3', 'a', 1.0)"
    for sql in (
        "CREATE SCHEMA warehouse.raw",
        f"CREATE TABLE warehouse.raw.rates AS SELECT * FROM (VALUES {rates}) AS v (code, kind, rate)",
    ):
        with open_engine(settings).execute(sql):
            pass
    lookup = {
        "source": "rates",
        "match": {"x": "code", "k": "kind"},
        "take": {"rate": "rate"},
        "required": True,
    }
    recipe = recipe_of(
        "{x: {type: integer}, k: {}, y: {type: integer}}",
        ("enrichment", {"lookups": {"known": lookup}, "columns": {"total": "rate * (12 / y)"}}),
        sources={
            "a": {"from": {"files": "a.csv"}},
            "rates": {"lake": "warehouse.raw.rates", "where": "rate > 1"},
        },
    )
    result = run(recipe, {"a.csv": "x,k,y\n1,a,6\n2,a,0\n3,a,1\n,a,1\n1,b,12\n"})
    assert counts(result) == (5, 2, 3, 0)
    assert rows("t", "x", "total") == [(1, 5), (1, 9)]
    assert rejections() == [(2, "enrichment"), (3, "known"), (4, "known")]
    [write] = [step for step in result.lineage if step.dataset.name == "t"]
    traced = {each.dataset.name: {a for a, b in each.columns if b == "total"} for each in write.inputs}
    assert traced == {"p/a": {"x", "k", "y"}, "rates": {"code", "kind", "rate"}}
    ambiguous = recipe.model_dump()
    del ambiguous["nodes"]["n1"]["params"]["lookups"]["known"]["match"]["k"]
    assert (
        "a lookup needs one row" in run(recipe.model_validate(ambiguous), {"a.csv": "x,k,y\n1,a,1\n"}).error
    )


def test_a_registered_kind_takes_parameters_as_values():
    params = {"of": {"type": "column"}, "by": {"type": "decimal(4,2)", "default": "1.5"}, "tag": {}}
    kinds = {"scale": {"params": params, "valid": ":of > 0", "columns": {"big": ":of * :by", "note": ":tag"}}}
    tag = "x' || CAST(y AS varchar) || '"
    result = run(
        recipe_of(NUMBERS, ("scale", {"of": "y", "tag": tag}), kinds=kinds), {"a.csv": "x,y\n1,2\n1,0\n"}
    )
    assert (counts(result), rows()) == ((2, 1, 1, 0), [(1, 2, 3, tag)])
    wrong = recipe_of(NUMBERS, ("scale", {"of": "y", "tag": "", "by": "lots"}), kinds=kinds)
    assert "node n1: the parameter by: 'lots'" in run(wrong, {"a.csv": "x,y\n1,2\n"}).error


def lose_a_row(step, params, flow):
    return Flow(flow.columns, flow.sources, lambda: (batch[1:] for batch in flow.batches()))


KINDS = [library.NodeKind("leaky", "Leaky", "custom", "", step=f"{__name__}:lose_a_row")]


def test_an_installed_kind_that_loses_a_row_fails_the_run(tmp_path, monkeypatch, request):
    (tmp_path / "leaky-1.dist-info").mkdir()
    (tmp_path / "leaky-1.dist-info/METADATA").write_text("Name: leaky\n")
    (tmp_path / "leaky-1.dist-info/entry_points.txt").write_text(
        f"[{library.GROUP}]\nown = {__name__}:KINDS\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    library.installed_kinds.cache_clear()
    request.addfinalizer(library.installed_kinds.cache_clear)
    result = run(recipe_of(NUMBERS, ("leaky", {})), {"a.csv": "x,y\n1,1\n2,2\n"})
    assert ("2 rows read = 1 written + 0 rejected" in result.error, result.tables) == (True, [])


def linear_model(weights):
    ports = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 2]) for name in ("features", "scores")
    ]
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["features", "w"], ["scores"])], "g", ports[:1], ports[1:], [weights]
    )
    return helper.make_model(
        graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()


def test_a_model_predicts_for_the_rows_that_have_every_feature(tmp_path, monkeypatch):
    weights = numpy_helper.from_array(np.array([[1, 10], [2, 20]], np.float32), "w")
    params = {"model": "m.onnx", "features": ["x", "y"], "index": 1}
    recipe, data = recipe_of(NUMBERS, ("model_prediction", params)), {"a.csv": "x,y\n,1\n1,1\n2,\n0,2\n"}
    assert counts(run(recipe, data | {"m.onnx": linear_model(weights)})) == (4, 4, 0, 0)
    assert rows("t", "prediction") == [(None,), (30,), (None,), (40,)]
    narrow = recipe_of(NUMBERS, ("model_prediction", params | {"features": ["x"]}))
    assert "has the shape" in run(narrow, data | {"m.onnx": linear_model(weights)}).error

    monkeypatch.chdir(tmp_path)
    (tmp_path / "beside").write_bytes(weights.raw_data)
    weights.ClearField("raw_data")
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="beside")
    assert "not a self-contained" in run(recipe, data | {"m.onnx": linear_model(weights)}).error


def test_a_stored_project_runs_its_pinned_recipe_on_its_group_s_upload(settings):
    content = b"x\n1\n"
    FolderObjects(settings.objects_dir).write(file_key("data", digest_of(content)), [content])
    recipe = recipe_of(
        "x: {}", sources={"a": {"from": {"files": "list [1].csv"}, "digest": digest_of(content)}}
    )
    port = Port()
    port.pinned_recipe = lambda pin: RecipeTask(project="p", recipe=recipe, sandbox="trial")
    owner = Identity.of_pipelines("data")
    assert counts(run(Recipe(), port=port, identity=owner, stored=True)) == (1, 1, 0, 0)
    assert rows("t_sandbox_trial") == [("1",)]
    other = Identity.of_pipelines("other")
    assert "is missing" in run(Recipe(), port=port, identity=other, stored=True).error


def test_the_packaged_example_gives_a_clean_governed_table(settings):
    [target] = Bundle(files("airflow_nova") / "examples/customers").resolve(["demo"], "ada")
    [pipeline] = target.pipelines
    recipe = pipeline.tasks[0].recipe.recipe
    assert compile_problems(recipe) == []
    result = run(recipe, {name: path.read_bytes() for name, path in pipeline.files.items()})
    assert counts(result) == (15, 6, 7, 2)
    clean = {row[0]: row[1:] for row in rows("customers", schema="demo_crm")}
    assert clean[1003] == (
        *("Customer Three", "three@example.com", None, "FR"),
        *(date(2020, 1, 7), date(2025, 3, 15), Decimal("2480.75"), "gold"),
    )
    assert (clean[1001][-2], clean[1002][2], clean[1012][4]) == (
        Decimal("1710.50"),
        "03023125002",
        date(2023, 2, 1),
    )
    assert sorted(rule for (rule,) in rows("p_sheet_invalid", "_nova_rule", schema="demo_crm")) == [
        *("countries", "email", "joined_first", "not_negative", "phone", "required", "type")
    ]

    assert seen_by(settings, "data", "SELECT count(email) FROM warehouse.demo_crm.customers") == [(6,)]
    assert seen_by(settings, "sales", "SELECT count(*) FROM warehouse.demo_crm.customers") == [(0,)]


def seen_by(settings, group, sql):
    write_catalogs(
        settings, [Catalog(name="warehouse", owner="data", grants=[Grant(group="sales", verb="select")])]
    )
    with lakehouse.open_engine(settings, Identity("someone", frozenset([group])), "test").execute(
        sql
    ) as answer:
        return [tuple(row.values()) for row in answer.batches.read_all().to_pylist()]


def test_a_mask_follows_its_column_into_derived_columns_reasons_and_errors(settings):
    recipe = recipe_of(
        "{id: {type: integer}, secret: {rules: [telling]}}",
        ("enrichment", {"columns": {"louder": "upper(secret)", "next": "id + 1"}}),
        mappings={"a": {"id": "id", "Pass Word": "secret"}},
        rules={"telling": {"python": "def rule(v): return v != 'bad', v, v"}},
        policies={"hide": {"masks": [{"columns": ["secret"]}]}},
    )
    run(recipe, {"a.csv": "id,Pass Word\n1,good\n2,bad\n"})
    assert seen_by(settings, "sales", "SELECT * FROM warehouse.s.t") == [(1, None, None, 2)]
    invalid = "SELECT id, pass_word, _nova_rule, _nova_reason FROM warehouse.s.p_a_invalid"
    assert seen_by(settings, "sales", invalid) == [(2, None, "telling", None)]
    error = run(recipe, {"a.csv": "id,Pass Word,born\n1,good,01/02/1990\n"}).error
    assert ("column 'born'" in error, "1990" in error) == (True, False)
