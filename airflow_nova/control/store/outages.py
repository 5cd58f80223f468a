"""Tells a database that is down from a statement that is wrong."""

from sqlalchemy import exc

# Only a standby answers, or a restore is under way.
_READ_ONLY_OR_NO_TABLE = ("25006", "42P01")


def is_outage(error: exc.DBAPIError) -> bool:
    return (
        isinstance(error, exc.OperationalError | exc.InterfaceError)
        or error.connection_invalidated
        or getattr(error.orig, "pgcode", None) in _READ_ONLY_OR_NO_TABLE
    )
