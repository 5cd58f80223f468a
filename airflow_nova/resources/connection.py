"""A connection as a task receives it."""

from pydantic import Field

from airflow_nova.resources.base import Model


class Connection(Model):
    """For `postgresql`: config `host`, `port`, `database`, `sslmode`; secret `user`, `password`."""

    name: str
    type: str
    config: dict[str, str]
    secret: dict[str, str] = Field(repr=False)
