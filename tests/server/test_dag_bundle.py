"""The DAG bundle, driven the way Airflow's DAG processor drives it."""

from airflow_nova.providers.objects import open_objects
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.resources.object_keys import manifest_key


def test_a_manifest_that_could_not_be_read_is_tried_again_with_the_next_release(
    settings, monkeypatch, tmp_path
):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH", str(tmp_path / "bundles"))
    from airflow_nova.dag_factory.bundle import NovaDagBundle

    releases, bundle = Releases(objects := open_objects(settings)), NovaDagBundle(name="nova")
    manifests = {"a": releases.add_manifest(b'{"name": "whole"}')}
    releases.publish(manifests)
    objects.delete(manifest_key(manifests["a"]))
    bundle.refresh()
    assert "cannot be read" in (bundle.path / "a.py").read_text()

    releases.add_manifest(b'{"name": "whole"}')
    releases.publish(manifests | {"b": releases.add_manifest(b"{}")})
    bundle.refresh()
    assert "'whole'" in (bundle.path / "a.py").read_text()
