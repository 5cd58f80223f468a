import socket

import pytest

from tests.support.bundles import unique
from tests.support.model import scripted_model
from tests.support.oidc import running_glewlwyd
from tests.support.s3 import new_bucket, running_s3
from tests.support.servers import free_port


def doctor(home, *flags, code, **settings):
    variables = {
        key if key.isupper() else f"AIRFLOW__NOVA__{key.upper()}": text for key, text in settings.items()
    }
    done = home.nova("doctor", *flags, code=code, **variables)
    assert "planted" not in done.stdout + done.stderr
    return {line[6:18].strip(): (line[:4].strip(), line[20:]) for line in done.stdout.splitlines()}


def failures(findings):
    return {name: text for name, (state, text) in findings.items() if state == "FAIL"}


def test_a_new_machine_is_well_and_stays_untouched(home):
    findings = doctor(home, code=0)
    assert findings["server"] == ("warn", "none is running; `nova up` starts one")
    assert not {"trino", "oidc", "kubernetes", "model"} & findings.keys() and not home.path.exists()


def test_each_system_that_is_down_or_hangs_is_named(home):
    down = f"127.0.0.1:{free_port()}"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        findings = doctor(
            home,
            "--timeout=8",
            code=1,
            NOVA_URL=f"http://{down}",
            store_url=f"postgresql://{down}/nova",
            store_credential="nova:planted",
            catalog_url=f"postgresql://{down}/lake",
            catalog_credential="nova:planted",
            lake_location="relative",
            trino_url=f"https://{down}",
            trino_credential="nova:planted",
            vault_url=f"http://127.0.0.1:{silent.getsockname()[1]}",
            vault_token="planted",
            oidc_issuer=f"http://{down}",
            oidc_client_id="nova",
            oidc_client_secret="planted",
            model_url=f"http://{down}/v1",
            model_name="small",
            model_key="planted",
        )
    assert failures(findings).keys() == {
        "server",
        "store",
        "catalog",
        "lake",
        "trino",
        "secrets",
        "oidc",
        "model",
    }
    assert "no answer in 8 s" in findings["secrets"][1]


def test_production_systems_that_answer(home, postgres, bao):
    database, login = (
        f"postgresql://127.0.0.1:{postgres.port}/{postgres.name}",
        f"{postgres.user}:{postgres.password}",
    )
    with running_s3() as endpoint:
        bucket = new_bucket(endpoint)
        settings = bao.settings | {"store_url": database, "store_credential": login, "s3_endpoint": endpoint}
        settings |= {"catalog_url": database, "catalog_credential": login}
        settings |= {"objects_location": f"s3://{bucket}/objects", "lake_location": f"s3://{bucket}/lake"}
        findings = doctor(home, code=0, **settings)
        assert {
            findings[name][0] for name in ("store", "objects", "notebooks", "catalog", "lake", "secrets")
        } == {"ok"}
        assert bao.stored() == set() and not postgres.execute(
            "SELECT 1 FROM pg_namespace WHERE nspname = 'nova'"
        )
        wrong = {"objects_location": f"s3://{unique('none')}/objects", "vault_path": "secret/other"}
        assert failures(doctor(home, code=1, **settings | wrong)).keys() == {
            "objects",
            "notebooks",
            "secrets",
        }


@pytest.mark.long
def test_an_identity_provider_and_a_model_that_answer(home):
    with running_glewlwyd() as provider, scripted_model() as model:
        right = provider.environment | model.environment
        findings = doctor(home, code=0, **right)
        assert findings["oidc"] == ("ok", f"{provider.issuer} signs in bearer tokens, browsers, `nova login`")
        assert findings["model"] == ("ok", "the provider lists m")
        found = failures(doctor(home, code=1, **right, oidc_client_secret="planted", model_key="planted"))
        assert found.keys() == {"oidc", "model"}
        assert "oidc_client_secret" in found["oidc"] and "model_key" in found["model"]
        assert doctor(home, code=0, **model.environment, model_name="other")["model"][0] == "warn"


def test_an_airflow_of_your_own(home, stage, tmp_path):
    (theirs := tmp_path / "airflow").mkdir()
    (theirs / "airflow.cfg").write_text(
        f"[api]\nport = {free_port()}\n[nova]\nlake_location = {tmp_path}/lake\n"
    )
    (home.path / "secret.key").unlink()
    found = failures(doctor(home, code=1, AIRFLOW_HOME=str(theirs)))
    assert found.keys() == {"auth manager", "dag bundle", "server", "secrets"}
    assert "wrapped_auth_manager = airflow.api_fastapi" in found["auth manager"]
    assert "NovaDagBundle" in found["dag bundle"] and "secret.key" in found["secrets"]
    for sql in ("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 1 AS n"):
        home.nova("sql", sql, AIRFLOW_HOME=str(theirs))
    assert list((tmp_path / "lake").rglob("*.parquet"))
    (theirs / "airflow.cfg").write_text('[dag_processor]\ndag_bundle_config_list = ["NovaDagBundle"]')
    assert "another NOVA_HOME" in home.nova("token", code=2, AIRFLOW_HOME=str(theirs)).stderr
