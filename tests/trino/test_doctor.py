from dataclasses import replace

import pytest

from airflow_nova.cli.doctor.systems import checks
from airflow_nova.errors import NotConfiguredError
from tests.support.shared_lake import jdbc_properties, on_postgres, shared_with


def test_trino_must_have_the_lakes_catalog(trino, postgres, settings):
    settings = on_postgres(settings, postgres)
    with shared_with(trino, settings, "warehouse", jdbc_properties(settings, "warehouse")) as shared:
        assert checks(shared)["trino"]() == f"{shared.trino_url} answers"
    for given, fix in ((shared, "no catalog warehouse"), (replace(shared, catalog_url=""), "home's catalog")):
        with pytest.raises(NotConfiguredError, match=fix):
            checks(given)["trino"]()
