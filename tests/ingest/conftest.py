import pytest

from tests.ingest.loading import Port, ingest


@pytest.fixture
def load(settings, postgres):
    """Loads the table `t`. Keywords are its options, but for those of the route."""

    def run(write=None, reload=(), source=None, to=None, fails=False, **options):
        route = {"source": {"connection": "shop", **(source or {})}, "to": to, "reload": reload}
        [result] = ingest(Port(postgres.connection), {"t": options}, write, **route)
        assert bool(result.error) == fails, result.error
        return result

    return run
