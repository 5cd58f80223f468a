"""Secrets among the settings, as the command and as Airflow's processes read them."""

import json
import subprocess
import sys

import pytest

from airflow_nova.client.local_server import LocalServer
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings


def loaded(settings, *lines):
    settings.airflow_home.mkdir(parents=True, exist_ok=True)
    settings.airflow_config.write_text("\n".join(["[nova]", *lines]))
    return Settings.load()


def test_a_command_gives_a_secret_unless_a_stronger_source_does(settings, monkeypatch):
    assert loaded(settings, "model_key =", "model_key_cmd = echo 'a b'").model_key == "a b"
    assert loaded(settings, "model_key = plain", "model_key_cmd = false").model_key == "plain"
    monkeypatch.setenv("AIRFLOW__NOVA__MODEL_KEY_CMD", "echo variable")
    assert loaded(settings, "model_key = plain", "model_key_secret = entry").model_key == "variable"
    monkeypatch.setenv("AIRFLOW__NOVA__MODEL_KEY", "")
    assert Settings.load().model_key == ""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model_key_cmd = sh -c 'echo hush; false'", "model_key_cmd failed"),
        ("model_key_cmd = no-such-program hush", "model_key_cmd failed"),
        ("model_key_cmd = echo 'hush", "model_key_cmd failed"),
        ("model_key_cmd = true hush", "gave nothing"),
        ("store_credential_cmd = echo hush", "has no colon"),
        ("oidc_client_secret_secret = hush", "set AIRFLOW__NOVA__OIDC_CLIENT_SECRET$"),
        ("model_name_cmd = echo hush", "no setting model_name_cmd"),
    ],
)
def test_a_source_that_fails_is_named_without_its_text(settings, line, message):
    with pytest.raises(ConfigError, match=message) as failure:
        loaded(settings, line)
    assert "hush" not in str(failure.value)
    assert LocalServer.find() is None  # A client of a server needs none of them.


def test_airflow_reads_its_secrets_backend_and_keeps_text_as_it_is(home, tmp_path):
    (tmp_path / "backend.py").write_text(
        "from airflow.secrets import BaseSecretsBackend\n"
        "class Backend(BaseSecretsBackend):\n"
        "    def get_config(self, key): return f'kept:{key}'\n"
    )
    (tmp_path / "airflow.cfg").write_text(
        "[secrets]\nbackend = backend.Backend\n[nova]\nmodel_key = 007\nmodel_name = 1e3\n"
        "trusted_groups = t\nvault_token_cmd = echo token\nstore_credential_secret = store\n"
    )
    script = (
        "import dataclasses, json; from airflow_nova.operators.settings import airflow_settings; "
        "print(json.dumps(dataclasses.asdict(airflow_settings()), default=str))"
    )
    environment = home.environment(
        AIRFLOW_HOME=str(tmp_path), PYTHONPATH=str(tmp_path), AIRFLOW__NOVA__TRINO_CREDENTIAL_SECRET="trino"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    expected = {"model_key": "007", "model_name": "1e3", "trusted_groups": ["t"], "vault_token": "token"}
    expected |= {"store_credential": "kept:store", "trino_credential": "kept:trino"}
    assert expected.items() <= json.loads(printed.splitlines()[-1]).items()
