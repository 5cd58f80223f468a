"""Every error that Nova raises, grouped by what the caller does next."""


class NovaError(Exception):
    """Base class. The message is one sentence for the user: where, what was found, what to do."""


class ConfigError(NovaError):
    """A resource, setting or request is wrong. Fix it; a retry gives the same error."""


class SqlError(ConfigError):
    """A statement is malformed, refused, or failed in the engine."""


class DataError(NovaError):
    """A value or file cannot be carried over exactly. Fix the data, or say how to read it."""


class UnavailableError(NovaError):
    """An outside system did not answer. Nothing was written, and a retry may succeed."""


class CommitUnknownError(NovaError):
    """A write may or may not have landed. Look at the table before running it again."""
