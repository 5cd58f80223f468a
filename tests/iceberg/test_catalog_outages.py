import socket
from contextlib import suppress
from dataclasses import replace

import pytest

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.iceberg import Lake, rest_catalog
from tests.support.nova import wait_for
from tests.support.relay import Relay
from tests.support.shared_lake import on_postgres


@pytest.mark.parametrize("stop", [Relay.cut, pytest.param(Relay.hang, marks=pytest.mark.long)])
def test_an_open_catalog_reports_an_outage_of_its_database_and_recovers(settings, postgres, stop):
    with Relay(postgres.port) as relay:
        lake = Lake(on_postgres(settings, replace(postgres, port=relay.port)))
        lake.create_schema("warehouse", "s")
        stop(relay)
        with pytest.raises(UnavailableError, match="the database of catalog warehouse did not answer"):
            lake.has_schema("warehouse", "s")
        relay.mend()

        def has_schema():
            with suppress(UnavailableError):
                return lake.has_schema("warehouse", "s")

        wait_for(has_schema)


@pytest.mark.parametrize("credential", ["", "client:secret"])
def test_a_rest_catalog_that_hangs_is_given_up(settings, monkeypatch, credential):
    monkeypatch.setattr(rest_catalog, "_TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(UnavailableError, match="ReadTimeout"):
            Lake(replace(settings, catalog_url=url, catalog_credential=credential)).catalog()
