"""Whom a pipeline tells about its runs."""

from airflow_nova.resources.base import Model


class Notify(Model):
    pass
