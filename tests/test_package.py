from configparser import ConfigParser
from dataclasses import fields
from pathlib import Path

import pytest

import airflow_nova
from airflow_nova.errors import ConfigError
from airflow_nova.settings import Settings


def test_the_public_names():
    assert airflow_nova.__all__ == ["ApiError", "Client", "NovaError", "connection", "sql"]


def test_the_example_config_has_every_setting_at_its_default(settings):
    config = ConfigParser()
    config.read(Path(__file__).parents[1] / "airflow.cfg.example")
    assert set(config["nova"]) == {field.name for field in fields(Settings)} - {"home"}
    assert Settings.load(config["nova"]) == settings


def test_the_environment_overrides_the_file_and_a_typo_is_refused(settings, monkeypatch):
    settings.airflow_home.mkdir(parents=True)
    settings.airflow_config.write_text("[nova]\ntrusted_groups = a, b\ncreations_per_hour = 1\n")
    monkeypatch.setenv("AIRFLOW__NOVA__CREATIONS_PER_HOUR", "2")
    assert Settings.load() == Settings(settings.home, trusted_groups=("a", "b"), creations_per_hour=2)
    with pytest.raises(ConfigError, match="no setting trusted_group;"):
        Settings.load({"trusted_group": "a"})
