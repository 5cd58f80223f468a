"""Every error that Nova raises, grouped by what the caller does next."""


class NovaError(Exception):
    """Base class. The message is one sentence for the user: where, what was found, what to do."""


class ConfigError(NovaError):
    """A resource, setting or request is wrong. Fix it."""


class SqlError(ConfigError):
    """A statement is malformed, refused, or failed in the engine."""


class DataError(NovaError):
    """A value or file cannot be carried over exactly. Fix the data, or say how to read it."""


class UnavailableError(NovaError):
    """An outside system did not answer. Nothing was written, and a retry may succeed."""


class NotConfiguredError(NovaError):
    """The server lacks a setting or a package that this needs. Ask an administrator."""


class CommitUnknownError(NovaError):
    """A write may or may not have landed. Look at the table before running it again."""


class TaskError(NovaError):
    """A task ran, and what it ran failed: a check, a notebook's cell, or some tables of a load."""


class NotSignedInError(NovaError):
    """The request has no valid token. Sign in again."""


class ForbiddenError(NovaError):
    """The caller may not do this. Ask someone who may."""


class NotFoundError(NovaError):
    """No such thing exists, or the caller may not know that it does."""


class ConflictError(NovaError):
    """The request does not fit the present state. Look again, then decide."""


class RateLimitError(NovaError):
    """The caller has done this too often. Wait."""
