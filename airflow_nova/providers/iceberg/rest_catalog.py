"""pyiceberg's REST catalog, which by itself would wait for ever for a server that hangs."""

from functools import partial

from pyiceberg.catalog.rest import RestCatalog
from requests import Session

_TIMEOUT_SECONDS = (10, 60)


class TimedRestCatalog(RestCatalog):
    def _config_headers(self, session: Session) -> None:
        """The one hook that sees each session before its first request, which may be for a token."""
        super()._config_headers(session)
        session.request = partial(session.request, timeout=_TIMEOUT_SECONDS)  # type: ignore[method-assign]
