"""The pod of a task, as the cncf-kubernetes provider makes it from deploy/'s template."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from airflow_nova.settings import ENVIRONMENT_PREFIX, SECRET_KEYS, Settings
from tests.kubernetes.examples import resource
from tests.support.daemon import Daemon
from tests.support.kubernetes import write_kubeconfig
from tests.support.nova import Home, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
TEMPLATE = DEPLOY / "pod-template.yaml"
VALUES = yaml.safe_load((DEPLOY / "values.yaml").read_text())
BIG = {"resources": {"requests": {"cpu": "2"}, "limits": {"memory": "8Gi"}}}
PLACED = {"nodeSelector": {"pool": "loads"}, "tolerations": [{"key": "loads", "operator": "Exists"}]}
# In a process of its own, as importing the provider starts Airflow.
RENDER = """
import json, sys
from airflow.providers.cncf.kubernetes.pod_generator import PodGenerator
from airflow_nova.dag_factory.pods import executor_config
from airflow_nova.resources.workers import WorkerSettings

def render(workers):
    return PodGenerator.serialize_pod(PodGenerator.construct_pod(
        "nova__shop", "load", "pod", 1, "image", None, ["run"],
        PodGenerator.from_obj(executor_config(workers and WorkerSettings.model_validate(workers)) or None),
        PodGenerator.deserialize_model_file(sys.argv[1]), "nova", "7", "first",
    ))

print(json.dumps([render(workers) for workers in json.loads(sys.argv[2])]))
"""


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pods")
    command = [sys.executable, "-c", RENDER, TEMPLATE, json.dumps([None, BIG, PLACED])]
    environment = Home(folder).environment(AIRFLOW_HOME=str(folder))
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_a_pod_has_its_pipelines_worker_settings_and_else_the_templates(pods):
    usual = yaml.safe_load(TEMPLATE.read_text())["spec"]["containers"][0]["resources"]
    assert [pod["spec"]["containers"][0]["resources"] for pod in pods] == [usual, BIG["resources"], usual]
    assert PLACED.items() <= pods[2]["spec"].items()
    labels = {"dag_id": "nova__shop", "task_id": "load", "run_id": "first", "component": "worker"}
    assert all(labels.items() <= pod["metadata"]["labels"].items() for pod in pods)


def test_a_pod_has_no_way_into_the_store_vault_or_the_cluster(pods):
    for spec in (pod["spec"] for pod in pods):
        [container] = spec["containers"]
        assert spec["automountServiceAccountToken"] is False and "serviceAccountName" not in spec
        assert container["envFrom"] == [{"secretRef": {"name": "nova-tasks"}}]
        assert all("value" in each and not each["name"].startswith("AIRFLOW__") for each in container["env"])
        assert [volume.keys() - {"name"} for volume in spec["volumes"]] == [{"configMap"}, {"emptyDir"}]
    shared = VALUES["config"]["nova"]
    assert [key for key in shared if key in SECRET_KEYS or key.startswith(("store_", "vault_"))] == []


def test_nova_reads_the_helm_values(settings):
    own = {
        each["name"].removeprefix(ENVIRONMENT_PREFIX).lower(): each.get("value", "name:secret")
        for each in VALUES["apiServer"]["env"]
        if each["name"].startswith(ENVIRONMENT_PREFIX)
    }
    loaded = Settings.load(VALUES["config"]["nova"] | own)
    assert loaded.store_url and loaded.vault_role and loaded.objects_location
    assert json.loads(VALUES["config"]["dag_processor"]["dag_bundle_config_list"])[0]["name"] == "nova"
    _, binding = yaml.safe_load_all((DEPLOY / "rbac.yaml").read_text())
    assert binding["subjects"][0]["name"] == VALUES["apiServer"]["serviceAccount"]["name"]


@pytest.mark.long
def test_the_rendered_pods_command_runs_without_the_servers_home(kubernetes_port, tmp_path, monkeypatch):
    """From a custom resource to a table. The test is the kubelet."""
    from tests.support.production import running_production

    monkeypatch.setenv("KUBECONFIG", kubeconfig := write_kubeconfig(tmp_path / "kubeconfig", kubernetes_port))
    cluster = f"http://127.0.0.1:{kubernetes_port}"
    pipelines = f"{cluster}/apis/stardelt.io/v1alpha1/namespaces/nova/pipelines"
    task = {"name": "one", "kind": "sql", "sql": "SELECT 42 AS n", "into": {"table": "warehouse.pods.answer"}}
    declared = resource(
        "Pipeline", "in-a-pod", ownerGroup="data", runAs="pipeline-data", workers=BIG, tasks=[task]
    )
    httpx.post(pipelines, json=declared).raise_for_status()

    with running_production(tmp_path, kubernetes_namespace="nova") as production:
        production.daemons["scheduler"].kill()
        executor = {
            "IN_CLUSTER": False,
            "CONFIG_FILE": kubeconfig,
            "NAMESPACE": "nova",
            "POD_TEMPLATE_FILE": TEMPLATE,
        }
        environment = production.environment("scheduler") | {
            "AIRFLOW__CORE__EXECUTOR": "KubernetesExecutor",
            **{f"AIRFLOW__KUBERNETES_EXECUTOR__{key}": str(value) for key, value in executor.items()},
        }
        command = [sys.executable, "-P", "-m", "airflow", "scheduler", "--skip-serve-logs"]
        with Daemon().set_up(command, tmp_path / "executor.log", lambda: True, env=environment, cwd=tmp_path):
            wait_for(lambda: httpx.get(f"{pipelines}/in-a-pod").json().get("status", {}).get("ready"), 120)
            client, path = production.client(), {"namespace": "nova", "name": "in-a-pod"}
            wait_for(lambda: client.call("pipelines_get", path)["loaded"], 240)
            run_id = client.call("pipelines_run_trigger", path)["runId"]
            [pod] = wait_for(lambda: httpx.get(f"{cluster}/api/v1/namespaces/nova/pods").json()["items"], 240)
        [container] = pod["spec"]["containers"]
        assert container["resources"] == BIG["resources"]

        (home := tmp_path / "pod").mkdir()
        only_servers = (
            "AIRFLOW__DATABASE__",
            "AIRFLOW__API_AUTH__",
            "AIRFLOW__API__SECRET",
            "AIRFLOW__CORE__FERNET",
        )
        environment = {each["name"]: each["value"] for each in container["env"]} | {
            name: value
            for name, value in production.environment("pod").items()
            if not name.startswith((*only_servers, "KUBECONFIG"))
        }
        assert not [name for name in environment if "NOVA__STORE" in name or "NOVA__VAULT" in name]
        command = [sys.executable, *container["args"][1:]]
        done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        [attempt] = client.call("pipelines_run_get", path | {"run_id": run_id})["tasks"]
        assert attempt["state"] == "success"
        assert production.rows("pods.answer") == [{"n": 42}]
