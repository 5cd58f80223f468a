"""Where catalogs live, without Trino."""

from dataclasses import replace

import pyarrow as pa
import pytest

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from tests.support.servers import free_port
from tests.support.shared_lake import on_postgres


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_each_catalog_has_its_own_tables_and_folder(request, settings, tmp_path, database):
    if database == "postgres":
        settings = on_postgres(settings, request.getfixturevalue("postgres"))
    lake = Lake(replace(settings, lake_location=f"{tmp_path}/shared/"))
    for catalog in ("warehouse", "hr"):
        name, rows = TableName(catalog, "s", "t"), pa.table({"catalog": [catalog]})
        with lake.write(name, rows.schema, "append") as write:
            write.commit(write.target.write(rows.to_batches()))
        assert lake.find_table(name).scan().to_arrow().to_pylist() == [{"catalog": catalog}]
        assert len(list((tmp_path / "shared" / catalog).rglob("*.parquet"))) == 1
    assert (settings.lake_dir / "catalog.db").exists() == (database == "sqlite")


@pytest.mark.parametrize("name", ["..", "a/b", "_locks", ""])
def test_a_catalogs_name_cannot_reach_another_folder(settings, name):
    with pytest.raises(ConfigError, match="cannot name a catalog"):
        Lake(settings).catalog(name)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("catalog_url = postgresql://ann:hush@127.0.0.1/db", "move them to catalog_credential"),
        ("trino_url = https://ann:hush@127.0.0.1", "move them to trino_credential"),
        ("catalog_credential = hush", "has no colon"),
        ("trino_credential = ann:%hush", "write it as %%"),
        ("catalog_url = mysql://127.0.0.1/db", "neither"),
        ("lake_location = tables", "give a full path"),
        ("lake_location = /tables\ncatalog_url = http://127.0.0.1:1", "leave .nova. lake_location empty"),
    ],
)
def test_a_wrong_setting_is_named_without_its_secret(settings, line, message):
    settings.airflow_home.mkdir(parents=True)
    settings.airflow_config.write_text(f"[nova]\n{line}\n")
    with pytest.raises(ConfigError, match=message) as failure:
        Lake(Settings.load()).catalog()
    assert "hush" not in str(failure.value)


def test_a_catalog_that_cannot_be_opened_is_unavailable(settings, postgres):
    closed = f"127.0.0.1:{free_port()}"
    for url in (on_postgres(settings, postgres).catalog_url, f"postgresql://{closed}/db", f"http://{closed}"):
        with pytest.raises(UnavailableError) as failure:
            Lake(replace(settings, catalog_url=url, catalog_credential="ann:hush")).catalog()
        assert "hush" not in str(failure.value)
