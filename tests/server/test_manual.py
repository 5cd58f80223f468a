"""The manual's examples that need a server."""

import os
import re
import subprocess

from tests.support.bundles import unique
from tests.support.manual import PAGES, blocks, commands
from tests.support.nova import NOVA, wait_for


def renamed(text, names):
    return re.sub(rf"\b({'|'.join(names)})\b", lambda match: names[match[0]], text)


def python_of(page):
    return "".join(blocks(f"docs/{page}", "python"))


def test_the_readme_leads_to_a_scheduled_load(server, postgres, tmp_path, monkeypatch, capsys):
    postgres.execute("CREATE TABLE orders AS SELECT 7 AS id")
    schema, pipeline, connection = unique("sales"), unique("daily"), unique("shop")
    _, create, run = blocks("README.md", "sh")
    [load] = blocks("README.md", "yaml")
    script = f"{create}cat > sales/resources/daily.yaml <<'END'\n{load}END\n{run}"
    script = re.sub(r"^(source|nova up) .*", "", script, flags=re.MULTILINE)
    names = {"sales": schema, "daily": pipeline, "shop": connection}
    script = renamed(script, names | {"AIRFLOW_CONN_SHOP": f"AIRFLOW_CONN_{connection.upper()}"})
    script = re.sub(r"postgresql://\S+", postgres.url, script)
    environment = server.environment(PATH=f"{NOVA.parent}:{os.environ['PATH']}")
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    assert server.rows(f"{schema}.orders") == [{"id": 7}]
    assert server.airflow("GET", f"/dags/nova__{pipeline}")["next_dagrun_run_after"]

    monkeypatch.setenv("NOVA_HOME", str(server.path))
    exec(renamed(python_of("lineage.md"), {"shop_gold": schema, "revenue": "orders"}), {})
    assert f"{pipeline}.load" in capsys.readouterr().out
    exec(python_of("queries.md"), names := {})
    assert names["answer"]["rows"] == [[1]]
    server.client.call("pipelines_delete", {"namespace": "nova", "name": pipeline})


def test_the_ingestion_api_example_loads_its_tables(server):
    person, schema = server.user(server.group()), unique("demo")
    names = {"url": server.url, "token": person.environment["NOVA_TOKEN"]}
    exec(renamed(python_of("ingestion-api.md"), {"Demo": schema}), names)
    [run] = names["nova"].run.list(pipeline_id=names["pipeline"].id).runs
    wait_for(lambda: names["nova"].run.get(run_id=run.id).snapshot.run.ended_at)
    assert server.rows(f"{schema}.users") and server.rows(f"{schema}.orders")


def test_commands_call_operations_by_their_path_values(server):
    calls = [words for page in PAGES for words in commands(page) if words[0] == "api"]
    assert calls
    for _, operation, *words in calls:
        given = re.findall(r"-p (\w+)=", " ".join(words))
        assert given == server.client.operations[operation].path_names, operation
